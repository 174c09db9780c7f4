package io.quire.router.engine;

import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Makes a {@link BatchedRead} in the cheapest way that gives it one snapshot.
 *
 * @param scan has this query's tables and visibility, but perhaps another's constants
 */
record BatchedRun(BatchedQuery query, Scan scan, QueryFingerprint values, Execution execution) {
  /**
   * Gives the whole result, or gives nothing and says so.
   *
   * @param oneRow as {@link ShortReads#findsAtMostOneRow}
   */
  Future<Boolean> tryGiving(boolean oneRow, RowSink sink) {
    boolean likelyOne = oneRow && !query.foundNothing() && execution.checksOwnSnapshots(scan);
    return (likelyOne ? findOne() : readAll())
        .map(read -> read.isPresent() && query.plan().give(read.get(), execution, sink));
  }

  /**
   * One row agrees with itself, so it needs no snapshot. But a row that moves between tables just
   * then could be seen twice or not at all.
   */
  private Future<Optional<BatchedRead>> findOne() {
    BatchedRead read = newRead();
    return read.withoutSnapshot(execution, scan.visibility())
        .compose(
            whole ->
                !whole || read.rowCount() == 1
                    ? Future.succeededFuture(Optional.of(read).filter(any -> whole))
                    : readAll());
  }

  /** A statement sees one state of its server, so one for each may need no transaction. */
  private Future<Optional<BatchedRead>> readAll() {
    BatchedRead read = newRead();
    return !query.wasQuick() || !read.asksEachServerOnce()
        ? inSnapshot()
        : execution
            .readAtOnce(scan, read::on)
            .compose(
                whole ->
                    whole == null
                        ? inSnapshot()
                        : Future.succeededFuture(Optional.of(read).filter(any -> whole)));
  }

  private Future<Optional<BatchedRead>> inSnapshot() {
    List<BatchedRead> whole = new ArrayList<>(1);
    return OptimisticSnapshotRead.run(
            scan,
            execution,
            RowSink.DISCARD,
            (connections, none, sound) -> {
              BatchedRead read = newRead();
              return read.on(connections)
                  .compose(sound::map)
                  .map(isWhole -> isWhole && whole.add(read))
                  .map(Ok.NOTHING);
            })
        .map(ignored -> whole.stream().findFirst());
  }

  private BatchedRead newRead() {
    return new BatchedRead(query, scan.parts(), values, execution.settings().variables());
  }
}
