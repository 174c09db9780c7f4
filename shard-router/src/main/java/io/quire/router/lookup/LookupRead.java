package io.quire.router.lookup;

import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.engine.OptimisticSnapshotRead;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Function;

/**
 * A query that first asks the lookup indexes, and then only the tables that they name.
 *
 * @param unaided the plan for all tables, for while no index is ready
 * @param planner gives the plan for fewer tables
 */
public record LookupRead(
    Scan scan, LookupSearch search, Operator unaided, Function<Scan, Operator> planner)
    implements Operator {

  /** The plan for all tables, unless an index applies. */
  public static Operator around(
      Operator unaided, Scan scan, Catalog catalog, Function<Scan, Operator> planner) {
    LookupSearch search = LookupSearch.of(scan, catalog);
    return search != null && (scan.visibility().allowsRounds() || mayLock(scan, search))
        ? new LookupRead(scan, search, unaided, planner)
        : unaided;
  }

  /** Entries are locked by waiting, which NOWAIT and SKIP LOCKED must not. */
  private static boolean mayLock(Scan scan, LookupSearch search) {
    return scan.visibility() == Visibility.LOCKED
        && scan.joins().isEmpty()
        && !scan.select().locking().isEmpty()
        && locks(scan).stream().noneMatch(lock -> lock.noWait() || lock.skipLocked())
        && search.suitsLocking(scan.select().limit() != null);
  }

  private static List<LockingClause> locks(Scan scan) {
    return scan.select().tokens().queries().locks();
  }

  @Override
  public String name() {
    return "Lookup";
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    if (!search.isReady()) {
      return execution.run(unaided, sink);
    }
    if (scan.visibility().allowsRounds()) {
      return OptimisticSnapshotRead.run(
          scan,
          execution,
          sink,
          (connections, rows, sound) ->
              search
                  .inSnapshot(execution, connections)
                  .compose(sound::map)
                  .compose(parts -> on(connections, execution, own -> read(parts, own, rows))));
    }
    return execution.transactions().isOpen() || !execution.settings().autocommit()
        ? lockAndRead(execution, sink)
        : execution.read(
            scan, connections -> on(connections, execution, own -> lockAndRead(own, sink)));
  }

  private static Future<Ok> on(
      Connections connections, Execution execution, Function<Execution, Future<Ok>> work) {
    Execution own = execution.on(connections);
    return work.apply(own).andThen(ignored -> execution.diagnostics().absorb(own.diagnostics()));
  }

  private Future<Ok> lockAndRead(Execution execution, RowSink sink) {
    return search
        .lock(execution, locks(scan).get(0).mode())
        .compose(parts -> read(parts, execution, sink));
  }

  private Future<Ok> read(List<TableShard> parts, Execution execution, RowSink sink) {
    return planner.apply(scan.over(parts)).run(execution, sink);
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return search.isReady()
        ? search
            .committed(execution)
            .compose(parts -> planner.apply(scan.over(parts)).describe(execution))
            .map(read -> new ExplainNode(search.summary(), List.of(read)))
        : execution.describe(unaided);
  }
}
