package io.quire.counter.verify;

import io.quire.counter.maintenance.Audit;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.PhysicalTable;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.ServerCheck;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.LockRetryingDdl;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs one server's audits apart from its watch, since counting a large table takes minutes. */
final class Auditor {
  private static final Logger LOG = LoggerFactory.getLogger(Auditor.class);

  private final Vertx vertx;
  private final Workers workers;
  private final ServerCheck server;
  private final Map<PhysicalTable, Audit> wanted = new ConcurrentHashMap<>();
  private final Map<PhysicalTable, Long> failed = new ConcurrentHashMap<>();
  private Future<?> running = Future.succeededFuture();

  Auditor(Vertx vertx, Workers workers, ServerCheck server) {
    this.workers = workers;
    this.server = server;
    this.vertx = vertx;
  }

  /** An audit that is under way does not answer for this one, since its snapshot is older. */
  void request(Audit audit) {
    wanted.merge(
        audit.part().table(),
        audit,
        (old, added) ->
            new Audit(
                added.part(),
                added.incarnation(),
                added.whole() || (old.whole() && old.incarnation() == added.incarnation())));
  }

  /** Starts on what is wanted, and waits a little, so that small tables are never distrusted. */
  void work(Duration patience) {
    if (running.isComplete() && !wanted.isEmpty()) {
      running = workers.run(server, this::auditAll);
      Scheduler.await(running.timeout(patience.toMillis(), TimeUnit.MILLISECONDS).otherwiseEmpty());
    }
  }

  boolean isOpen(PhysicalTable table) {
    return wanted.containsKey(table);
  }

  boolean hasFailed(PhysicalTable table, long incarnation) {
    return Long.valueOf(incarnation).equals(failed.get(table));
  }

  private void auditAll() {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      for (Audit audit : List.copyOf(wanted.values())) {
        if (!Thread.currentThread().isInterrupted()) {
          run(audit, connections);
        }
      }
    }
  }

  private void run(Audit audit, AdminConnections connections) {
    PhysicalTable table = audit.part().table();
    try {
      AdminConnection shard = connections.to(table.database());
      shard.execute(LockRetryingDdl.SHORT_WAIT);
      Boolean agrees = audit.agrees(shard);
      if (agrees != null && !agrees) {
        failed.put(table, audit.incarnation());
      }
      // By identity, since an equal request may have come meanwhile.
      Set<Audit> done = Collections.newSetFromMap(new IdentityHashMap<>());
      done.add(audit);
      wanted.computeIfPresent(table, (name, latest) -> done.contains(latest) ? null : latest);
    } catch (SqlError error) {
      LOG.debug(
          "The counter of {} stays in doubt for another round: {}", table, error.getMessage());
    }
  }

  /** Forgets the audits of counters that are gone. */
  void keepOnly(Set<PhysicalTable> ready) {
    wanted.keySet().retainAll(ready);
    failed.keySet().retainAll(ready);
  }
}
