package io.quire.router.engine;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.StatementTemplate;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.metadata.OwnNames;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to read a small result into memory with one UNION ALL for each server, which costs a
 * server less than half of what a statement and a SHOW WARNINGS for each table do.
 *
 * <p>A UNION changes the columns' definitions, so the first table is asked by itself and gives
 * them. It also repeats warnings, and warns where it changes a value. So any warning fails the
 * attempt, as does a result that is not small, and the caller then reads in its usual way.
 */
public final class BatchedRead {
  private static final int MOST_BYTES = 1 << 20;
  private static final int ROW_OVERHEAD = 24;
  private static final int MOST_TABLES_IN_A_STATEMENT = 64;
  private static final int LONGEST_PREPARED_BYTES = 2048;
  private static final Set<String> OPTIONS = Set.of("DISTINCT", "DISTINCTROW", "ALL");

  /** The tables have come to differ, or their columns are too many or too wide for a UNION. */
  private static final int[] UNFIT = {SqlError.UNKNOWN_COLUMN, 1117, 1118, 1222, 1267, 1271};

  /**
   * What each table is asked.
   *
   * @param hidden what follows the client's select list, each after a comma
   * @param distinct whether the tables must drop duplicates, if the client asks for that
   * @param rest adds FROM and the later clauses, with a LIMIT of at most {@code mostRows + 1}
   * @param mostRows of one table
   */
  record Query(
      Fragment hidden, boolean distinct, BiConsumer<SqlBuilder, TableShard> rest, int mostRows) {}

  private final Scan scan;
  private final Query query;
  private final @Nullable FilterSlots slots;
  private final Map<Server, List<TableShard>> byServer = new LinkedHashMap<>();
  private final Map<Integer, List<byte[]>> rows = new HashMap<>();
  private final List<List<byte[]>> described = new ArrayList<>();
  private List<byte[]> definitions = List.of();
  private long bytes;
  private boolean failed;

  BatchedRead(Scan scan, Query query) {
    this.scan = scan;
    this.query = query;
    this.slots = isWorthPreparing(scan) ? FilterSlots.of(scan) : null;
    for (TableShard part : scan.parts()) {
      byServer.computeIfAbsent(part.server(), server -> new ArrayList<>()).add(part);
      rows.put(part.position(), new ArrayList<>());
    }
  }

  /** Whether a read can stand in a UNION, and can be made twice without anyone noticing. */
  public static boolean suits(Scan scan) {
    Select select = scan.select();
    Expression whole = new Expression(select.tokens(), select.tokens().all());
    return scan.visibility().allowsRounds()
        && !scan.joins().wholeGroups()
        && !scan.table().isUnion()
        && scan.table().change() == null
        && OPTIONS.containsAll(select.options())
        // The select list is written once for all tables.
        && select.tokens().facts().queryStarts().stream()
            .allMatch(start -> start.from() == 0 || start.from() > select.from().span().from())
        && !select.tokens().facts().calls("AGAINST")
        && !whole.isVolatile()
        && !whole.assigns();
  }

  /** Each later page has a text of its own, and a server keeps memory for each table. */
  private static boolean isWorthPreparing(Scan scan) {
    return scan.limit().offset() == 0
        && scan.parts().size() <= MOST_TABLES_IN_A_STATEMENT
        && scan.select().tokens().sql().length <= LONGEST_PREPARED_BYTES;
  }

  /** Says whether it has the whole result. */
  Future<Boolean> on(Connections connections) {
    return Steps.together(byServer.keySet(), server -> send(server, connections.to(server)))
        .map(ignored -> isWhole());
  }

  /** The same outside any transaction, where each statement has a snapshot of its own. */
  Future<Boolean> withoutSnapshot(Execution execution) {
    return Steps.together(
            byServer.keySet(),
            server ->
                execution.readOne(
                    server, scan.visibility(), connection -> send(server, connection)))
        .map(ignored -> isWhole());
  }

  /** Those of the client's columns, and then the hidden ones. */
  List<byte[]> definitions() {
    return definitions;
  }

  List<byte[]> rowsOf(TableShard part) {
    return requireNonNull(rows.get(part.position()));
  }

  /** Table by table. */
  List<byte[]> rows() {
    List<byte[]> all = new ArrayList<>();
    scan.parts().forEach(part -> all.addAll(rowsOf(part)));
    return all;
  }

  private boolean isWhole() {
    return !failed
        && described.stream().allMatch(each -> LogicalResult.haveEqualLabels(definitions, each));
  }

  private Future<List<Ok>> send(Server server, Connection connection) {
    List<TableShard> parts = requireNonNull(byServer.get(server));
    List<List<TableShard>> statements = new ArrayList<>();
    for (int from = 0, to; from < parts.size(); from = to) {
      to = isFirst(parts.get(from)) ? 1 : Math.min(parts.size(), from + MOST_TABLES_IN_A_STATEMENT);
      statements.add(parts.subList(from, to));
    }
    return Steps.together(statements, tables -> send(tables, connection));
  }

  private Future<Ok> send(List<TableShard> tables, Connection connection) {
    boolean first = isFirst(tables.get(0));
    byte[] selectList = (first ? scan.selectList() : namedColumns()).add(query.hidden).build();
    SqlBuilder sql = new SqlBuilder(scan.select().tokens());
    String before = first ? "" : "(";
    for (TableShard part : tables) {
      sql.add(before).add(selectList);
      query.rest.accept(sql.add(", " + part.position() + " " + OwnNames.PREFIX + "_table"), part);
      sql.add(first ? "" : ")");
      before = " UNION ALL (";
    }
    return send(sql, connection, new Reader(first))
        .transform(
            (ok, failure) -> {
              failed |= failure != null || ok.warnings() > 0;
              return failure == null || (!first && SqlError.is(failure, UNFIT))
                  ? Future.succeededFuture(Ok.NOTHING)
                  : Future.failedFuture(failure);
            });
  }

  private Future<Ok> send(SqlBuilder sql, Connection connection, Reader reader) {
    if (slots == null) {
      return connection.query(sql.build(), reader);
    }
    SqlBuilder.Gapped gapped = sql.buildAround(slots.constants());
    return connection.query(
        new StatementTemplate(gapped.pieces()), FilterSlots.valuesOf(gapped), reader);
  }

  private boolean isFirst(TableShard part) {
    return part.position() == scan.parts().get(0).position();
  }

  /** A UNION matches columns by their places, so a star would hide that a table was altered. */
  private SqlBuilder namedColumns() {
    Select select = scan.select();
    int start = select.items().get(0).whole().from();
    SqlBuilder sql =
        new SqlBuilder(select.tokens())
            .addAllBefore(query.distinct ? start : start - select.options().size());
    String separator = " ";
    for (SelectItem item : select.items()) {
      sql.add(separator);
      separator = ", ";
      if (item.isStar()) {
        sql.add(scan.starOf(item).stream().map(this::name).collect(Collectors.joining(", ")));
      } else {
        sql.add(item.whole());
      }
    }
    return sql;
  }

  private String name(Joins.Field field) {
    return (scan.joins().isEmpty() ? "" : SqlBuilder.quoted(field.alias()) + ".")
        + SqlBuilder.quoted(field.column().name());
  }

  /** Takes one statement's rows, each of which ends with its table's position. */
  private final class Reader implements RowSink {
    private final boolean first;
    private int columns;

    Reader(boolean first) {
      this.first = first;
    }

    @Override
    public void columns(List<byte[]> given) {
      columns = given.size() - 1;
      if (first) {
        definitions = given.subList(0, columns);
      } else {
        described.add(given.subList(0, columns));
      }
    }

    @Override
    public void row(byte[] row) {
      bytes += row.length + ROW_OVERHEAD;
      failed |= bytes > MOST_BYTES;
      if (!failed) {
        PayloadReader in = new PayloadReader(row).skipValues(columns);
        byte[] values = Arrays.copyOf(row, in.position());
        String position = new String(in.lengthEncodedBytes(), StandardCharsets.US_ASCII);
        List<byte[]> ofTable = requireNonNull(rows.get(Integer.valueOf(position)));
        ofTable.add(values);
        failed = ofTable.size() > query.mostRows;
      }
    }
  }
}
