package io.quire.router.txn;

import io.quire.router.xa.XaParticipant;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;

/**
 * Spreads one gateway's commits over the slots. Commits in one slot queue on its rows, and must
 * lock them server by server in one order. One that has a slot to itself need not. Any thread may
 * call it.
 */
final class CommitSlots {
  /** The others are left for commits that find none free. */
  private static final int MOST_EXCLUSIVE = XaParticipant.SLOTS * 3 / 4;

  record Slot(int number, boolean exclusive) {}

  private final int[] users = new int[XaParticipant.SLOTS];
  private final Map<Integer, Promise<Void>> exclusive = new HashMap<>();
  private long place;
  private long gateways = 1;
  private int last = ThreadLocalRandom.current().nextInt(XaParticipant.SLOTS);

  /**
   * Has it prefer the slots that the other gateways do not, so that its commits seldom queue behind
   * theirs, or behind one that they have left in doubt.
   */
  synchronized void divide(long place, long gateways) {
    this.place = place;
    this.gateways = gateways;
  }

  /**
   * @param stuck those that unfinished commits hold, which are taken last
   * @param alone whether nobody else is locking commit records
   */
  synchronized Slot take(Set<Integer> stuck, BooleanSupplier alone) {
    int best = last;
    int least = Integer.MAX_VALUE;
    for (int step = 1; step <= users.length && least > 0; step++) {
      int slot = (last + step) % users.length;
      int foreign = slot % gateways == place ? 0 : 1;
      int load = stuck.contains(slot) ? Integer.MAX_VALUE - 1 : 2 * users[slot] + foreign;
      if (load < least && !exclusive.containsKey(slot)) {
        best = slot;
        least = load;
      }
    }
    last = best;
    users[best]++;
    boolean own = least == 0 && exclusive.size() < MOST_EXCLUSIVE && alone.getAsBoolean();
    if (own) {
      exclusive.put(best, Promise.promise());
    }
    return new Slot(best, own);
  }

  synchronized void giveBack(Slot slot) {
    users[slot.number]--;
    Promise<Void> use = exclusive.remove(slot.number);
    if (use != null) {
      use.complete();
    }
  }

  /** Each completes when a commit that has a slot to itself now is over. */
  synchronized List<Future<Void>> exclusiveUses() {
    return exclusive.values().stream().map(Promise::future).toList();
  }
}
