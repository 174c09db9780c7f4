package io.quire.router.write.unique;

import static java.util.stream.Collectors.joining;

import io.quire.router.backend.Connection;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.metadata.NamedLock;
import io.vertx.core.Future;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Named locks under which writers of one value take turns. Uniqueness does not rest on them. They
 * only spare racing writers from undoing their rows, which would leave locks on gaps. So a writer
 * may go on without them, and texts that only their collation finds equal need not share one.
 */
final class KeyLocks {
  static final int MOST = 16;

  /** The holder may be waiting for a gap that the client has locked. */
  private static final long PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final Execution execution;
  private final List<KeyValue> values;
  private final ShardedTable table;
  private final List<NamedLock> locks;
  private final long deadline = System.nanoTime() + PATIENCE_NANOS;
  private @Nullable Connection holder;

  /** Takes from one to {@link #MOST} values of one table. */
  KeyLocks(Execution execution, List<KeyValue> values) {
    this.execution = execution;
    this.values = values;
    this.table = values.get(0).key().table();
    this.locks = values.stream().map(this::lockFor).distinct().toList();
  }

  <T> Future<T> around(Supplier<Future<T>> work) {
    return acquire().compose(ignored -> work.get()).andThen(ignored -> release());
  }

  /** Once a row has the value, its lock makes the writers take turns. */
  private Future<Void> acquire() {
    return tryAcquire()
        .compose(
            taken -> {
              if (taken || System.nanoTime() - deadline > 0) {
                return Future.succeededFuture();
              }
              execution.transactions().runtime().clashes().noteRace(table.name());
              return execution
                  .transactions()
                  .pause(ThreadLocalRandom.current().nextInt(1, 6))
                  .compose(ignored -> new KeyProbe(execution).any(values))
                  .compose(
                      found ->
                          found == KeyProbe.Finding.ABSENT ? acquire() : Future.succeededFuture());
            });
  }

  /** Clients share the connection, which would be given again a lock that it has. */
  private Future<Boolean> tryAcquire() {
    String sql =
        "SELECT IF(%s, %s, 0)"
            .formatted(
                locks.stream().map(NamedLock::isFreeSql).collect(joining(" AND ")),
                locks.stream().map(lock -> lock.acquireSql(0)).collect(joining(" + ")));
    return execution
        .transactions()
        .runtime()
        .pools()
        .of(table.parts().get(0).server())
        .probe(
            connection ->
                connection
                    .ask(sql)
                    .map(
                        rows -> {
                          holder = "0".equals(rows.get(0).textOrNull(0)) ? null : connection;
                          return holder != null;
                        }));
  }

  private void release() {
    if (holder != null) {
      holder.require(locks.stream().map(NamedLock::releaseSql).collect(joining(", ", "DO ", "")));
    }
  }

  private NamedLock lockFor(KeyValue value) {
    String text =
        value.key().inputs().stream()
            .map(value.row()::constant)
            .collect(joining(","))
            .toLowerCase(Locale.ROOT);
    String key = table.parts().get(0).sql() + value.key().key().name();
    return NamedLock.named(
        "quire.key."
            + HexFormat.of().toHexDigits(key.hashCode())
            + HexFormat.of().toHexDigits(text.hashCode()));
  }
}
