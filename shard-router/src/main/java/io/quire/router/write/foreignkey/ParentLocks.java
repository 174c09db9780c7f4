package io.quire.router.write.foreignkey;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import io.quire.protocol.error.SqlError;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.write.RoutedInsert;
import io.quire.router.write.RoutedWrite;
import io.quire.router.write.WriteHook;
import io.vertx.core.Future;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Locks the parents of an INSERT's rows for sharing, where each is expected in a known physical
 * table. If one is not there, the write fails with {@link #NOT_FOUND} before it has stored a row.
 *
 * <p>The locks come before the rows, as in InnoDB. Otherwise the holder of a parent could meet an
 * uncommitted child whose writer waits for it.
 *
 * @param locks in the order in which writes take the servers
 * @param carrier the value in whose place a statement can take the locks itself, if it has one
 */
record ParentLocks(List<Lock> locks, @Nullable Carrier carrier) implements WriteHook {
  /** MySQL's error for an integer that overflows, which no SQL mode and no IGNORE turns off. */
  static final int NOT_FOUND = 1690;

  /** A condition that locks one row, and holds if the row is there. */
  record Lock(TableShard part, String condition) {}

  /** What the first row stores in a column. */
  record Carrier(Column column, String constant) {}

  @Override
  public Set<Server> lockedServers() {
    return locks.stream().map(lock -> lock.part.server()).collect(toSet());
  }

  /** MySQL undoes one statement by itself, so this needs neither a savepoint nor a transaction. */
  @Override
  public @Nullable RoutedWrite foldedInto(RoutedWrite write) {
    if (carrier == null
        || !(write instanceof RoutedInsert routed)
        || routed.insert().replaces()
        || !routed.insert().tail().isEmpty()
        || !routed.rows().has(carrier.column)) {
      return null;
    }
    TableShard part = requireNonNull(routed.rows().part(routed.numbers().get(0)));
    // A statement may not read the table that it inserts into.
    boolean beside =
        locks.stream()
            .allMatch(
                lock ->
                    lock.part.server().equals(part.server())
                        && !lock.part.table().equals(part.table()));
    return beside
            && routed.numbers().stream()
                .allMatch(
                    row -> requireNonNull(routed.rows().part(row)).position() == part.position())
        ? routed.withFirst(
            carrier.column, "IF(~0 + (NOT (" + all(locks) + ")), " + carrier.constant + ", NULL)")
        : null;
  }

  @Override
  public Future<?> before(Connections connections) {
    return Steps.inTurn(
        locks.stream()
            .collect(groupingBy(lock -> lock.part.server(), LinkedHashMap::new, toList()))
            .entrySet(),
        each -> take(each.getValue(), connections.to(each.getKey())));
  }

  private static Future<?> take(List<Lock> locks, Connection connection) {
    return connection
        .rows(connection.encode("SELECT 1 FROM DUAL WHERE " + all(locks) + " LIMIT 1"))
        .compose(
            found ->
                found.isEmpty()
                    ? Future.failedFuture(new SqlError(NOT_FOUND, "22003", new byte[0]))
                    : Future.succeededFuture());
  }

  private static String all(List<Lock> locks) {
    return locks.stream().map(Lock::condition).collect(joining(" AND "));
  }
}
