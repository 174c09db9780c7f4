package io.quire.router.write.unique;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.schema.UniqueKey;
import io.quire.router.txn.Steps;
import io.quire.router.write.Row;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/**
 * Looks for unique values in physical tables, outside the client's transaction and at READ
 * COMMITTED, so that it leaves no lock on a gap. It never waits for a row. An uncommitted insert or
 * delete shows as a lock, also if it is the client's own.
 */
public record KeyProbe(Execution execution) {
  private static final int LOCKED_NOWAIT = 3572;

  /** For keys of expressions, which repeat each value for each table. */
  private static final int MOST_CONDITIONS = 10_000;

  private static final int MOST_VALUES = 2_000;

  /** MySQL joins at most 61 tables, and plans long joins slowly. */
  private static final int MOST_JOINED = 8;

  /** Ordered by what outweighs what. */
  enum Finding {
    ABSENT,
    LOCKED,
    PRESENT
  }

  /** Whether any of the values is in one of its candidates. It sends one statement a server. */
  Future<Finding> any(List<KeyValue> values) {
    if (values.isEmpty()) {
      return Future.succeededFuture(Finding.ABSENT);
    }
    KeySql first = values.get(0).key();
    int most =
        values.stream().allMatch(value -> isJoined(value.key()) && !value.key().hasPrefix())
            ? MOST_VALUES
            : Math.max(1, MOST_CONDITIONS / first.table().parts().size());
    if (values.size() <= most) {
      return in(first.table().parts(), values);
    }
    return any(values.subList(0, values.size() / 2))
        .compose(
            found ->
                found == Finding.ABSENT
                    ? any(values.subList(values.size() / 2, values.size()))
                    : Future.succeededFuture(found));
  }

  /** The tables in which a value is present or locked. Its own comes first. */
  public Future<List<TableShard>> locate(KeyValue value) {
    List<KeyValue> one = List.of(value);
    List<TableShard> found = new ArrayList<>();
    return Steps.together(
            byServer(value.candidates()).values(),
            parts ->
                new LookupProbe(this)
                    .candidates(parts, one)
                    .compose(fewer -> narrow(fewer, one, found)))
        .map(
            ignored ->
                found.stream()
                    .sorted(
                        Comparator.comparingInt(
                            part -> part.equals(value.target()) ? -1 : part.position()))
                    .toList());
  }

  private Future<Void> narrow(List<TableShard> parts, List<KeyValue> one, List<TableShard> found) {
    return in(parts, one)
        .compose(
            finding -> {
              if (finding == Finding.ABSENT) {
                return Future.succeededFuture();
              }
              if (parts.size() == 1) {
                found.addAll(parts);
                return Future.succeededFuture();
              }
              int size = (parts.size() + 3) / 4;
              List<List<TableShard>> groups = new ArrayList<>();
              for (int from = 0; from < parts.size(); from += size) {
                groups.add(parts.subList(from, Math.min(parts.size(), from + size)));
              }
              return Steps.together(groups, group -> narrow(group, one, found)).mapEmpty();
            });
  }

  public Future<List<TextRow>> ask(Server server, String sql) {
    return execution.transactions().runtime().pools().of(server).probe(open -> open.ask(sql));
  }

  /** Whether a read failed for a lock. MariaDB's NOWAIT, and any wait for DDL, end as timeouts. */
  static boolean metLock(Throwable failure) {
    return SqlError.is(failure, LOCKED_NOWAIT, TransactionErrors.LOCK_TIMEOUT);
  }

  String sharing() {
    return execution.catalog().facts().isMariaDb() ? " LOCK IN SHARE MODE" : " FOR SHARE";
  }

  private Future<Finding> in(List<TableShard> parts, List<KeyValue> values) {
    Map<KeySql, List<KeyValue>> byKey =
        values.stream().collect(groupingBy(KeyValue::key, LinkedHashMap::new, toList()));
    return Steps.together(byServer(parts).values(), together -> onServer(together, byKey))
        .map(all -> all.stream().max(Comparator.naturalOrder()).orElse(Finding.ABSENT));
  }

  private Future<Finding> onServer(List<TableShard> parts, Map<KeySql, List<KeyValue>> byKey) {
    Map<KeySql, List<TableShard>> candidates = new HashMap<>();
    return Steps.together(
            byKey.entrySet(),
            each ->
                new LookupProbe(this)
                    .candidates(parts, each.getValue())
                    .map(found -> candidates.computeIfAbsent(each.getKey(), key -> found)))
        .compose(ignored -> inTables(parts.get(0).server(), candidates, byKey));
  }

  /** A locking read of a range would meet its neighbours' locks, so prefixes take a second read. */
  private Future<Finding> inTables(
      Server server, Map<KeySql, List<TableShard>> candidates, Map<KeySql, List<KeyValue>> byKey) {
    StringJoiner lists = new StringJoiner(", ", "WITH ", " ").setEmptyValue("");
    List<String> entries = new ArrayList<>();
    List<String> ranges = new ArrayList<>();
    String locking = " LIMIT 1" + sharing() + " NOWAIT)";
    int number = 0;
    for (Map.Entry<KeySql, List<KeyValue>> each : byKey.entrySet()) {
      KeySql key = each.getKey();
      List<KeyValue> values = each.getValue();
      String list = values.size() > 1 && isJoined(key) ? "v" + number++ : "";
      if (!list.isEmpty()) {
        lists.add(list + listSql(key, values));
      }
      List<TableShard> parts =
          requireNonNull(candidates.get(key)).stream()
              .filter(
                  part ->
                      values.stream().anyMatch(value -> !value.leftOut().contains(part.position())))
              .toList();
      for (int i = 0; !list.isEmpty() && i < parts.size(); i += MOST_JOINED) {
        entries.add(
            joinSql(key, list, parts.subList(i, Math.min(parts.size(), i + MOST_JOINED)))
                + locking);
      }
      for (TableShard part : list.isEmpty() || key.hasPrefix() ? parts : List.<TableShard>of()) {
        String select = "(SELECT " + key.hint() + " 1 FROM " + part.sql() + " AS t WHERE ";
        List<Row> rows = rowsFor(part, values);
        if (list.isEmpty()) {
          entries.add(rows.stream().map(key::entry).collect(joining(" OR ", select, locking)));
        }
        if (key.hasPrefix()) {
          ranges.add(rows.stream().map(key::clash).collect(joining(" OR ", select, " LIMIT 1)")));
        }
      }
    }
    return read(server, lists.toString(), entries)
        .compose(
            found ->
                found == Finding.ABSENT ? read(server, "", ranges) : Future.succeededFuture(found));
  }

  private Future<Finding> read(Server server, String with, List<String> queries) {
    if (queries.isEmpty()) {
      return Future.succeededFuture(Finding.ABSENT);
    }
    return ask(server, with + String.join(" UNION ALL ", queries))
        .compose(
            rows -> Future.succeededFuture(rows.isEmpty() ? Finding.ABSENT : Finding.PRESENT),
            failure ->
                metLock(failure)
                    ? Future.succeededFuture(Finding.LOCKED)
                    : Future.failedFuture(failure));
  }

  private static List<Row> rowsFor(TableShard part, List<KeyValue> values) {
    return values.stream()
        .filter(value -> !value.leftOut().contains(part.position()))
        .map(KeyValue::row)
        .toList();
  }

  /**
   * For a list under IN, MySQL may read and lock a small table's whole index. A join looks each
   * value up, but cannot use an index of expressions.
   */
  private static boolean isJoined(KeySql key) {
    return !key.hasExpression();
  }

  /** Each row starts with the numbers of the tables that are left out for it. */
  private String listSql(KeySql key, List<KeyValue> values) {
    List<UniqueKey.Part> parts = key.key().parts();
    String opening = execution.catalog().facts().isMariaDb() ? "('" : "ROW('";
    StringJoiner rows = new StringJoiner(", ", " AS (VALUES ", ")");
    for (KeyValue value : values) {
      StringJoiner row = new StringJoiner(", ", "", ")");
      row.add(value.leftOut().stream().map(String::valueOf).collect(joining(",", opening, "'")));
      for (UniqueKey.Part part : parts) {
        Column column = key.column(part.column());
        row.add(
            column.kind() == TypeKind.TEXT
                ? key.typed(column, value.row())
                : key.value(part, value.row()));
      }
      rows.add(row.toString());
    }
    return IntStream.range(0, parts.size())
            .mapToObj(i -> "c" + i)
            .collect(joining(", ", " (left_out, ", ")"))
        + rows;
  }

  /**
   * One query for several tables, since MySQL parses a list again for each that names it. A value
   * is made NULL where it is left out, as a further condition would come after its row's lock.
   */
  private static String joinSql(KeySql key, String list, List<TableShard> tables) {
    List<UniqueKey.Part> parts = key.key().parts();
    List<String> aliases = tables.stream().map(table -> "t" + table.position()).toList();
    StringBuilder sql =
        new StringBuilder(
            "(SELECT " + key.hint(aliases) + " STRAIGHT_JOIN 1 FROM " + list + " AS v");
    StringJoiner found = new StringJoiner(" OR ", " WHERE ", "");
    for (TableShard table : tables) {
      String alias = "t" + table.position();
      sql.append(" LEFT JOIN " + table.sql() + " AS " + alias);
      for (int i = 0; i < parts.size(); i++) {
        String column = alias + "." + SqlBuilder.quoted(parts.get(i).column());
        if (i == 0) {
          sql.append(
              " ON "
                  + column
                  + " = IF(FIND_IN_SET('"
                  + table.position()
                  + "', v.left_out), NULL, v.c0)");
          found.add(column + " IS NOT NULL");
        } else {
          sql.append(" AND " + column + " = v.c" + i);
        }
      }
    }
    return sql.append(found).toString();
  }

  static Map<Server, List<TableShard>> byServer(List<TableShard> parts) {
    return parts.stream().collect(groupingBy(TableShard::server, LinkedHashMap::new, toList()));
  }
}
