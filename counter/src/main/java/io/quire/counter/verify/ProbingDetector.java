package io.quire.counter.verify;

import io.quire.protocol.error.SqlError;
import io.quire.router.backend.DdlProbe;
import io.quire.router.catalog.Verdicts;
import io.quire.router.config.PhysicalTable;
import io.quire.router.jobs.Scheduler;
import io.quire.router.metadata.AdminConnection;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/** Keeps a {@link DdlProbe} for each table of a MySQL server. */
final class ProbingDetector implements ChangeDetector {
  private static final Duration PATIENCE = Duration.ofSeconds(10);

  /** Each costs a wait, which readers of the other tables share. */
  private static final int MOST_LOCKED_TABLES = 4;

  private static final int TOO_MANY_STATEMENTS = 1461;

  /**
   * @param activity read before the probe last ran
   */
  private record Probed(
      AdminConnection server,
      List<PhysicalTable> guarded,
      DdlProbe probe,
      long unchangedSince,
      DdlActivity activity) {}

  private final Map<PhysicalTable, Probed> probed = new HashMap<>();
  private final Map<PhysicalTable, String> names = new HashMap<>();

  @Override
  public void detect(
      AdminConnection server,
      Map<PhysicalTable, List<PhysicalTable>> guarded,
      DdlActivity earlier,
      BiConsumer<PhysicalTable, Change> found) {
    Map<PhysicalTable, Probed> latest = new HashMap<>();
    int locked = 0;
    for (Map.Entry<PhysicalTable, List<PhysicalTable>> each : guarded.entrySet()) {
      try {
        latest.put(each.getKey(), run(server, each.getKey(), each.getValue(), earlier));
      } catch (SqlError error) {
        if (DdlProbe.gaveUp(error)) {
          if (++locked == MOST_LOCKED_TABLES) {
            break;
          }
        } else if (!Verdicts.isNotProbed(error) && error.code() != TOO_MANY_STATEMENTS) {
          throw error;
        }
      }
    }
    DdlActivity now = null;
    for (Map.Entry<PhysicalTable, Probed> each : latest.entrySet()) {
      Probed before = probed.get(each.getKey());
      Change change = before == null ? Change.UNKNOWN : Change.NONE;
      if (before != null && before.unchangedSince != each.getValue().unchangedSince) {
        now = now == null ? DdlActivity.of(server) : now;
        change =
            before.server.equals(server)
                ? now.explainReload(before.activity)
                : now.explainGap(before.activity);
      }
      found.accept(each.getKey(), change);
      probed.put(each.getKey(), each.getValue());
    }
  }

  private Probed run(
      AdminConnection server,
      PhysicalTable table,
      List<PhysicalTable> guarded,
      DdlActivity earlier) {
    Probed before = probed.get(table);
    DdlProbe probe =
        before != null
                && before.server.equals(server)
                && before.guarded.equals(guarded)
                && !before.probe.isLost()
            ? before.probe
            : new DdlProbe(
                names.computeIfAbsent(table, added -> "probe_" + names.size()),
                new DdlProbe.Target(guarded, DdlProbe.Mode.IMPATIENT, false));
    long since =
        Scheduler.await(
            probe.run(
                sql ->
                    server
                        .ask(sql, PATIENCE)
                        .map(rows -> rows.isEmpty() ? "" : rows.get(0).text(0))));
    return new Probed(server, guarded, probe, since, earlier);
  }
}
