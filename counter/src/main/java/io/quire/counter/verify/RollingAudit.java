package io.quire.counter.verify;

import io.quire.control.tracker.LiveCatalog;
import io.quire.counter.fold.Audit;
import io.quire.router.catalog.Verdicts;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.ServerSession;
import io.vertx.core.Future;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * The last line of defence for one server's counters. Each run compares a part of the next counter
 * with its rows, which finds what no DDL announces: an imported tablespace, or damaged counts.
 */
final class RollingAudit {
  /** A run that is slow, as without an index, is followed by a long rest. */
  private static final int REST_FACTOR = 100;

  private static final long SLOW_NANOS = TimeUnit.SECONDS.toNanos(1);

  private record Walk(String incarnation, Audit.Position next) {}

  private final Server server;
  private final Workers workers;
  private final LiveCatalog catalog;
  private final CounterChecks checks;
  private final ServerSession session;
  private final Deque<PhysicalTable> due = new ArrayDeque<>();
  private final Map<PhysicalTable, Walk> walks = new HashMap<>();
  private long restsUntil = System.nanoTime();

  RollingAudit(
      Scheduler scheduler,
      Workers workers,
      LiveCatalog catalog,
      Database shard,
      CounterChecks checks) {
    this.checks = checks;
    this.server = shard.server();
    this.workers = workers;
    this.catalog = catalog;
    this.session = new ServerSession(scheduler, shard, LockRetryingDdl.SHORT_WAIT);
  }

  /** Says whether it found a difference, of which the checks then know. */
  Future<Boolean> runOnce() {
    Verdicts verdicts = catalog.current().untrustedCounters().verdicts();
    if (due.isEmpty()) {
      due.addAll(verdicts.tablesOn(server));
    }
    PhysicalTable table = System.nanoTime() - restsUntil < 0 ? null : due.poll();
    Verdicts.Verdict verdict = table == null ? null : verdicts.latest(table);
    if (table == null || verdict == null || !verdict.sound()) {
      return Future.succeededFuture(false);
    }
    return workers
        .call(session, () -> comparePart(table, verdict.version()))
        .onFailure(ignored -> session.disconnect());
  }

  private boolean comparePart(PhysicalTable table, String incarnation) {
    long began = System.nanoTime();
    Walk walk = walks.get(table);
    Audit.Position position =
        walk != null && walk.incarnation.equals(incarnation) ? walk.next : null;
    try {
      Audit.Position next =
          Audit.run(
              session.connection(table.database()),
              table,
              Long.parseLong(incarnation),
              audit -> audit.comparePart(position));
      if (next != null) {
        walks.put(table, new Walk(incarnation, next));
      }
      return false;
    } catch (Audit.Difference difference) {
      checks.noteDifference(Long.parseLong(incarnation), difference);
      return true;
    } finally {
      restsUntil = began + REST_FACTOR * Math.max(0, System.nanoTime() - began - SLOW_NANOS);
    }
  }
}
