package io.quire.counter.fold;

/**
 * What one round of folding came to.
 *
 * @param deltas how many it removed
 */
record Outcome(State state, int deltas) {
  static final Outcome BLOCKED = new Outcome(State.BLOCKED, 0);
  static final Outcome REPLACED = new Outcome(State.REPLACED, 0);

  enum State {
    /** Its snapshot has no deltas left. */
    FOLDED,
    /** The same, but large buckets are still to be split. */
    COARSE,
    BEHIND,
    /** Someone else is at work on the counter or its table. */
    BLOCKED,
    /** The counter is no longer the one that the folder was made for. */
    REPLACED
  }

  static Outcome folded(int deltas) {
    return new Outcome(State.FOLDED, deltas);
  }

  static Outcome coarse(int deltas) {
    return new Outcome(State.COARSE, deltas);
  }

  static Outcome behind(int deltas) {
    return new Outcome(State.BEHIND, deltas);
  }
}
