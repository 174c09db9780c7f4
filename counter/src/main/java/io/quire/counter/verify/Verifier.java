package io.quire.counter.verify;

import static java.util.Objects.requireNonNull;

import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.TableCreateTimes;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether triggers have seen every row of one server's tables. After any change it compares
 * a table's fingerprint, and then as many of its rows as the change calls for.
 */
final class Verifier {
  private static final Duration AUDIT_PATIENCE = Duration.ofSeconds(1);

  /** Holds what triggers keep against the rows, in one snapshot. Null if it cannot tell yet. */
  interface Comparison {
    @Nullable Boolean agrees(AdminConnection shard, Depth depth);
  }

  /** How many rows a comparison must read. */
  enum Depth {
    SAMPLE,
    WHOLE,
    /** All, since DDL may have put others in their place. */
    AFTER_DDL
  }

  /**
   * One table's counter or entries, as they are on record.
   *
   * @param incarnation differs once Quire has built them again, or has changed the table itself
   * @param fingerprint differs only in the second case, or with new triggers
   */
  record Kept(
      List<PhysicalTable> guarded, String incarnation, String fingerprint, Comparison comparison) {}

  enum Status {
    SOUND,
    UNDECIDED,
    /** Its fingerprint is not the one on record. */
    REDEFINED,
    /** Its rows are not those that the triggers saw. */
    DIFFERS
  }

  /** The time is that of {@link Verdicts.Verdict#checkedAt}. */
  record Finding(Status status, long checkedAt) {}

  private static final class State {
    private final String incarnation;

    /** What has yet to be followed up. */
    private Change due;

    /** Whether Quire's own DDL explains the first change that is noted. */
    private final boolean explained;

    private boolean isNew = true;
    private boolean redefined;
    private Depth depth = Depth.SAMPLE;
    private Auditor.@Nullable Task audit;
    private long checkedAt;

    State(String incarnation, Change due, boolean explained) {
      this.explained = explained;
      this.incarnation = incarnation;
      this.due = due;
    }

    void note(Change change) {
      due = (isNew && explained) || due.compareTo(change) > 0 ? due : change;
      isNew = false;
    }

    Status status() {
      Boolean agrees = audit == null ? null : audit.agrees();
      if (Boolean.FALSE.equals(agrees)) {
        return Status.DIFFERS;
      }
      if (redefined) {
        return Status.REDEFINED;
      }
      return agrees == null || due != Change.NONE ? Status.UNDECIDED : Status.SOUND;
    }

    void cancelAudit() {
      if (audit != null) {
        audit.cancel();
      }
    }
  }

  private final ChangeDetector detector;

  /** Apart, so that no sample waits for a large table. */
  private final Auditor samples;

  private final Auditor wholes;
  private final Map<PhysicalTable, State> states = new HashMap<>();

  /** That of each table's last incarnation, which is kept while the next is built. */
  private final Map<PhysicalTable, String> fingerprints = new HashMap<>();

  Verifier(ChangeDetector detector, Supplier<Auditor> auditors) {
    this.detector = detector;
    this.samples = auditors.get();
    this.wholes = auditors.get();
  }

  /**
   * Gives a finding for each table that has been looked at in its present incarnation.
   *
   * @param kept must be read first: whatever then differs from a fingerprint has changed since
   * @param redefinedAmong gives the tables whose fingerprints differ
   */
  Map<PhysicalTable, Finding> verify(
      ServerWatch.Round round,
      Map<PhysicalTable, Kept> kept,
      UnaryOperator<Set<PhysicalTable>> redefinedAmong) {
    Map<PhysicalTable, List<PhysicalTable>> examined = follow(kept, round);
    long began = System.nanoTime();
    Map<PhysicalTable, State> answered = new HashMap<>();
    if (!examined.isEmpty()) {
      detector.detect(
          round.server(),
          examined,
          round.activity(),
          (table, change) -> {
            State state = requireNonNull(states.get(table));
            state.note(change);
            answered.put(table, state);
          });
    }
    // A copy of a trigger is DDL on another table, which only a thorough round finds.
    Set<PhysicalTable> compared = new HashSet<>(answered.keySet());
    compared.removeIf(
        table -> !round.thorough() && requireNonNull(answered.get(table)).due == Change.NONE);
    if (!compared.isEmpty()) {
      Set<PhysicalTable> redefined = redefinedAmong.apply(compared);
      compared.forEach(table -> noteFingerprint(table, redefined.contains(table)));
      compared.removeAll(redefined);
    }
    boolean requested = requestAudits(compared, kept, round.server());
    answered.values().forEach(state -> state.checkedAt = began);
    if (requested || round.periodic()) {
      samples.work(AUDIT_PATIENCE);
      wholes.work(AUDIT_PATIENCE);
    }
    Map<PhysicalTable, Finding> findings = new HashMap<>();
    states.forEach(
        (table, state) -> findings.put(table, new Finding(state.status(), state.checkedAt)));
    findings.keySet().removeIf(table -> requireNonNull(states.get(table)).isNew);
    return findings;
  }

  /** Gives the tables that this round is to look at, each with those that it depends on. */
  private Map<PhysicalTable, List<PhysicalTable>> follow(
      Map<PhysicalTable, Kept> kept, ServerWatch.Round round) {
    Map<PhysicalTable, State> before = new HashMap<>(states);
    Map<PhysicalTable, List<PhysicalTable>> examined = new HashMap<>();
    states.clear();
    kept.forEach(
        (table, now) -> {
          State state = before.get(table);
          if (state != null && state.incarnation.equals(now.incarnation)) {
            before.remove(table);
          } else {
            // An ALTER gives a new incarnation without a repair.
            boolean differed = state != null && state.status() == Status.DIFFERS;
            boolean explained = !now.fingerprint.equals(fingerprints.put(table, now.fingerprint));
            state = new State(now.incarnation, differed ? Change.ROWS : Change.UNKNOWN, explained);
          }
          states.put(table, state);
          if (round.thorough()
              || round.asked().contains(table)
              || (round.periodic() && state.due != Change.NONE)) {
            examined.put(table, now.guarded);
          }
        });
    before.values().forEach(State::cancelAudit);
    return examined;
  }

  private void noteFingerprint(PhysicalTable table, boolean differs) {
    State state = requireNonNull(states.get(table));
    state.redefined = differs;
    if (differs) {
      state.note(Change.DEFINITION);
    } else if (state.due == Change.DEFINITION || state.status() == Status.DIFFERS) {
      state.due = Change.NONE;
    }
  }

  /** An audit that is under way does not answer for a later change, since its snapshot is older. */
  private boolean requestAudits(
      Set<PhysicalTable> tables, Map<PhysicalTable, Kept> kept, AdminConnection server) {
    List<PhysicalTable> due =
        tables.stream()
            .filter(table -> requireNonNull(states.get(table)).due != Change.NONE)
            .toList();
    if (due.isEmpty()) {
      return false;
    }
    TableCreateTimes definitions =
        new Dictionary(server)
            .createTimes(
                due.stream().map(PhysicalTable::database).toList(),
                due.stream().map(PhysicalTable::name).toList());
    for (PhysicalTable table : due) {
      State state = requireNonNull(states.get(table));
      Boolean agreed = state.audit == null ? Boolean.TRUE : state.audit.agrees();
      if (!Boolean.FALSE.equals(agreed)) {
        Depth depth = depthFor(state.due, definitions.isPartitioned(table));
        Depth needed = agreed == null && state.depth.compareTo(depth) > 0 ? state.depth : depth;
        Comparison comparison = requireNonNull(kept.get(table)).comparison;
        state.cancelAudit();
        state.depth = needed;
        state.audit =
            (needed == Depth.SAMPLE ? samples : wholes)
                .request(table, shard -> comparison.agrees(shard, needed));
      }
      state.due = Change.NONE;
    }
    return true;
  }

  private static Depth depthFor(Change change, boolean partitioned) {
    if (change == Change.ROWS) {
      return Depth.AFTER_DDL;
    }
    // No sample shows what became of one partition.
    return change == Change.UNKNOWN && partitioned ? Depth.WHOLE : Depth.SAMPLE;
  }
}
