package io.quire.gateway.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.gateway.session.Session;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.vertx.core.Future;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One page of a table and its total, read in one transaction as any client would read them. */
final class TablePage {
  private static final int ROWS = 20;

  /** In characters. The servers cut values, so a page is small whatever its rows hold. */
  private static final int LONGEST_CELL = 200;

  private static final Set<TypeKind> NUMBERS =
      Set.of(TypeKind.INTEGER, TypeKind.DECIMAL, TypeKind.FLOATING);

  private record Result(List<TextRow> rows, double millis) {}

  private final ShardedTable table;
  private final List<Column> columns;
  private final long wanted;
  private final boolean descending;

  /** A page past the end is the last one. */
  TablePage(ShardedTable table, long wanted, boolean descending) {
    this.table = table;
    this.columns = table.schema().visibleColumns();
    this.wanted = wanted;
    this.descending = descending;
  }

  Future<JsonObject> read(Session session) {
    return run(session, "SET time_zone = '+00:00'")
        .compose(ignored -> run(session, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"))
        .compose(ignored -> run(session, "START TRANSACTION READ ONLY"))
        .compose(ignored -> run(session, "SELECT COUNT(*) FROM " + SqlBuilder.quoted(table.name())))
        .compose(count -> readPage(session, count))
        .compose(page -> run(session, "COMMIT").map(page));
  }

  private Future<JsonObject> readPage(Session session, Result count) {
    long total = count.rows.get(0).number(0);
    long pages = Math.max(1, (total + ROWS - 1) / ROWS);
    long number = Math.min(wanted, pages);
    String sql = sql((number - 1) * ROWS);
    JsonObject page =
        JsonObject.of(
            "total", total,
            "pages", pages,
            "page", number,
            "countMillis", count.millis,
            "sql", sql,
            "columns", columns.stream().map(TablePage::heading).toList());
    return run(session, sql)
        .compose(
            found -> {
              page.put("rows", found.rows.stream().map(this::cells).toList())
                  .put("pageMillis", found.millis);
              return run(session, "EXPLAIN " + sql);
            })
        .map(plan -> page.put("plan", plan.rows.stream().map(line -> line.text(0)).toList()));
  }

  private String sql(long offset) {
    List<String> key =
        table.pageKey().isEmpty()
            ? table.schema().primaryKey()
            : table.pageKey().stream().map(Column::name).toList();
    String order =
        key.stream()
            .map(name -> SqlBuilder.quoted(name) + (descending ? " DESC" : ""))
            .collect(joining(", ", " ORDER BY ", ""));
    return "SELECT %s FROM %s%s LIMIT %s, %s"
        .formatted(
            columns.stream().map(TablePage::asText).collect(joining(", ")),
            SqlBuilder.quoted(table.name()),
            key.isEmpty() ? "" : order,
            offset,
            ROWS);
  }

  /** SQL for a column's value as text, a little longer than a cell if it has to be cut. */
  private static String asText(Column column) {
    String name = SqlBuilder.quoted(column.name());
    if (isBinary(column)) {
      return "HEX(LEFT(%s, %s))".formatted(name, LONGEST_CELL / 2);
    }
    boolean mayBeLong =
        column.kind() == TypeKind.OTHER
            || (column.kind() == TypeKind.TEXT && column.length() > LONGEST_CELL);
    return column.dataType().equals("bit")
        ? name + " + 0"
        : mayBeLong ? "LEFT(%s, %s)".formatted(name, LONGEST_CELL + 1) : name;
  }

  /** Geometries and vectors too. */
  private static boolean isBinary(Column column) {
    return column.kind() == TypeKind.BYTES
        || (column.kind() == TypeKind.OTHER && !column.dataType().matches("json|uuid|inet[46]"));
  }

  private static JsonObject heading(Column column) {
    return JsonObject.of("name", column.name(), "number", NUMBERS.contains(column.kind()));
  }

  private JsonArray cells(TextRow row) {
    JsonArray cells = new JsonArray();
    for (int i = 0; i < columns.size(); i++) {
      cells.add(cell(columns.get(i), row.textOrNull(i)));
    }
    return cells;
  }

  private static @Nullable String cell(Column column, @Nullable String value) {
    if (value == null) {
      return null;
    }
    String text = isBinary(column) ? "0x" + value : value;
    return text.codePointCount(0, text.length()) > LONGEST_CELL
        ? text.substring(0, text.offsetByCodePoints(0, LONGEST_CELL)) + "…"
        : text;
  }

  private static Future<Result> run(Session session, String sql) {
    List<TextRow> rows = new ArrayList<>();
    long start = System.nanoTime();
    return session
        .execute(sql.getBytes(UTF_8), row -> rows.add(new TextRow(row)))
        .map(ignored -> new Result(rows, (System.nanoTime() - start) / 1e6));
  }
}
