package io.quire.router.txn;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter.MeterProvider;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.atomic.AtomicLong;

/**
 * What one gateway counts of its commits, snapshots and recovery, across event loops and reloads.
 */
public final class TransactionMeters {
  final Counter committed;
  final Counter rolledBack;
  final Counter outcomeUnknown;
  final Counter deadlocks;
  final Counter snapshotsRetried;
  final Counter snapshotsLocked;
  final Counter branchesCommitted;
  final Counter branchesRolledBack;

  /** All event loops list the same branches, so the last to do so speaks for all. */
  final AtomicLong leftPrepared = new AtomicLong();

  public TransactionMeters(MeterRegistry registry) {
    MeterProvider<Counter> commits =
        Counter.builder("quire.transactions.cross.server")
            .description("Commits that spanned servers, by what the client was told")
            .withRegistry(registry);
    committed = commits.withTag("outcome", "committed");
    rolledBack = commits.withTag("outcome", "rolled_back");
    outcomeUnknown = commits.withTag("outcome", "unknown");
    deadlocks =
        Counter.builder("quire.transactions.deadlocks")
            .description("Transactions rolled back to end a deadlock across servers")
            .register(registry);
    MeterProvider<Counter> torn =
        Counter.builder("quire.snapshots.torn")
            .description("Snapshots that saw a commit half done and were taken again")
            .withRegistry(registry);
    snapshotsRetried = torn.withTag("remedy", "retried");
    snapshotsLocked = torn.withTag("remedy", "locked");
    MeterProvider<Counter> branches =
        Counter.builder("quire.recovery.branches")
            .description("Prepared branches that recovery has ended")
            .withRegistry(registry);
    branchesCommitted = branches.withTag("outcome", "committed");
    branchesRolledBack = branches.withTag("outcome", "rolled_back");
    Gauge.builder("quire.recovery.pending", leftPrepared::get)
        .description("Branches that have been left prepared, and keep their rows locked")
        .register(registry);
  }
}
