package io.quire.counter.verify;

import static java.util.stream.Collectors.joining;

import io.quire.counter.store.CounterTables;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.backend.Connection;
import io.quire.router.backend.DdlProbe;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.Verdicts;
import io.quire.router.config.PhysicalTable;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Tells a reader which counters it may believe, even if DDL has just bypassed their triggers. */
public final class CounterGuard {
  /** No counter tables, tables newer than the snapshot, or no right to read them. */
  private static final int[] UNREADABLE = {SqlError.NO_SUCH_TABLE, 1412, 1142};

  private final Connection connection;
  private final List<TableShard> parts;
  private final Verdicts verdicts;

  /** The incarnations whose own tables are probed too. Those of any other may not exist. */
  private final Map<PhysicalTable, String> known = new HashMap<>();

  private CounterGuard(Connection connection, List<TableShard> parts, Verdicts verdicts) {
    this.connection = connection;
    this.parts = parts;
    this.verdicts = verdicts;
  }

  /**
   * Those of a query's tables, in their order, whose counters are ready in its snapshot, of the
   * current format, and sound. Its statements are sent at once, so the reader's own can follow
   * without waiting. It takes no further round unless a table has been changed, or is new to the
   * connection.
   */
  public static Future<List<TableShard>> trusted(
      Scan scan, Connections connections, Catalog catalog) {
    Verdicts verdicts = catalog.untrustedCounters().verdicts();
    return Steps.together(
            grouped(scan.parts(), TableShard::server),
            parts ->
                new CounterGuard(connections.to(parts.get(0).server()), parts, verdicts)
                    .trusted(catalog.facts().isMariaDb()))
        .map(
            found ->
                found.stream()
                    .flatMap(List::stream)
                    .sorted(Comparator.comparingInt(TableShard::position))
                    .toList());
  }

  private Future<List<TableShard>> trusted(boolean mariaDb) {
    Future<Long> unchanged =
        connection.unchangedSince(new DdlProbe.Target(probed(), DdlProbe.Mode.READ, mariaDb));
    Future<List<List<Ready>>> ready =
        Steps.together(grouped(parts, part -> part.table().database().label()), this::ready);
    return Future.join(unchanged, ready)
        .transform(
            ignored -> {
              if (unchanged.failed() && !Verdicts.isNotProbed(unchanged.cause())) {
                return Future.failedFuture(unchanged.cause());
              }
              return ready.compose(
                  found ->
                      unchanged.succeeded()
                          ? verdicts.confirm(claims(found, unchanged.result()))
                          : verdicts.check(List.copyOf(known.keySet())).map(List.<TableShard>of()));
            });
  }

  private List<PhysicalTable> probed() {
    List<PhysicalTable> tables = new ArrayList<>();
    for (TableShard part : parts) {
      Verdicts.Verdict verdict = verdicts.latest(part.table());
      if (verdict == null || !verdict.sound()) {
        tables.add(part.table());
      } else {
        known.put(part.table(), verdict.version());
        tables.addAll(verdict.guarded());
      }
    }
    return tables;
  }

  private record Ready(TableShard part, String incarnation) {}

  private Future<List<Ready>> ready(List<TableShard> together) {
    String names =
        together.stream()
            .map(part -> SqlBuilder.literal(part.table().name()))
            .collect(joining(", "));
    String sql =
        "SELECT FIELD(table_name, "
            + names
            + "), incarnation FROM "
            + SqlBuilder.quoted(together.get(0).table().database().name())
            + "."
            + CounterTables.READY
            + " WHERE table_name IN ("
            + names
            + ") AND format_version = "
            + CounterTables.FORMAT
            + " LIMIT "
            + together.size();
    return connection
        .rowsAgain(connection.encode(sql), true)
        .map(
            rows ->
                rows.stream()
                    .map(row -> new Ready(together.get((int) row.number(0) - 1), row.text(1)))
                    .toList())
        .recover(
            failure ->
                SqlError.is(failure, UNREADABLE)
                    ? Future.succeededFuture(List.of())
                    : Future.failedFuture(failure));
  }

  private List<Verdicts.Claim> claims(List<List<Ready>> found, long unchangedSince) {
    long now = System.nanoTime();
    return found.stream()
        .flatMap(List::stream)
        .map(
            ready ->
                new Verdicts.Claim(
                    ready.part,
                    ready.incarnation,
                    ready.incarnation.equals(known.get(ready.part.table())) ? unchangedSince : now))
        .toList();
  }

  private static <K> Collection<List<TableShard>> grouped(
      List<TableShard> parts, Function<TableShard, K> key) {
    return parts.stream()
        .collect(Collectors.groupingBy(key, LinkedHashMap::new, Collectors.toList()))
        .values();
  }
}
