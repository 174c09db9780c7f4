package io.quire.router.write;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Rows that steps have seen, as statements of constants on their keys. So the tables get those very
 * values, whatever the client's expressions would give if they ran again.
 */
public record RowChanges(
    Modification statement, ShardedTable table, Execution execution, List<RowChange> rows)
    implements RoutedWrite {
  private static final Ok MOVED = new Ok(1, 0, 0, 0, "Rows matched: 1  Changed: 1  Warnings: 0");

  @Override
  public List<ShardWrite> statements() {
    if (!inserts()) {
      return sets().stream().flatMap(this::change).toList();
    }
    SortedMap<Integer, List<Integer>> byTable = new TreeMap<>();
    for (int i = 0; i < rows.size(); i++) {
      byTable.computeIfAbsent(rows.get(i).part().position(), each -> new ArrayList<>()).add(i);
    }
    int generating = execution.diagnostics().generatedId() == null ? firstGenerating() : -1;
    List<Column> columns = TableCopy.storedColumns(table);
    List<ShardWrite> statements = new ArrayList<>();
    byTable.forEach(
        (position, some) -> {
          TableShard part = table.parts().get(position);
          List<List<String>> values =
              some.stream().map(i -> columns.stream().map(after(i)::constant).toList()).toList();
          statements.add(
              write(
                  part,
                  "INSERT "
                      + ignore()
                      + "INTO "
                      + part.sql()
                      + RowCopier.valuesSql(columns, values),
                  some,
                  table.globalId() != null
                      ? ShardWrite.LastId.NOTHING
                      : some.contains(generating)
                          ? ShardWrite.LastId.GENERATES
                          : ShardWrite.LastId.GENERATES_LATER));
        });
    return statements;
  }

  @Override
  public Ok merge(List<ShardWrite> sent, List<Ok> replies) {
    WriteTotals totals = new WriteTotals(statement.ignore());
    if (!inserts()) {
      Iterator<Ok> each = replies.iterator();
      for (List<RowChange> set : sets()) {
        Ok reply = each.next();
        if (set.get(0).moves()) {
          set.forEach(row -> totals.addChange(MOVED));
          totals.addWarnings(each.next().warnings());
        } else {
          totals.addChange(reply);
        }
      }
      return totals.ofChange(rows.isEmpty() || rows.get(0).after() == null);
    }
    int generating = firstGenerating();
    Integer idRow = generating >= 0 ? generating : rows.size() - 1;
    for (int i = 0; i < sent.size(); i++) {
      totals.addInsert(
          replies.get(i), sent.get(i).rows().size(), sent.get(i).rows().contains(idRow));
    }
    return totals.ofInsert(false);
  }

  @Override
  public boolean keepsOrder() {
    return !inserts()
        && (rows.stream().anyMatch(RowChange::moves)
            || !new RowSets(table, execution.catalog()).mayShare(rows));
  }

  private boolean inserts() {
    return !rows.isEmpty() && rows.get(0).before() == null;
  }

  /** The first row that leaves its id to its physical table, or -1. */
  private int firstGenerating() {
    Column id = table.autoIncrement();
    Set<String> generating =
        execution.hasMode("NO_AUTO_VALUE_ON_ZERO") ? Set.of("NULL") : Set.of("NULL", "0");
    return IntStream.range(0, rows.size())
        .filter(i -> id != null && generating.contains(after(i).constant(id)))
        .findFirst()
        .orElse(-1);
  }

  /** Under IGNORE there is only one row. */
  private List<List<RowChange>> sets() {
    return new RowSets(table, execution.catalog()).of(rows);
  }

  private Stream<ShardWrite> change(List<RowChange> set) {
    RowChange row = set.get(0);
    if (!row.moves()) {
      return Stream.of(write(row.part(), byKey(set), List.of(), ShardWrite.LastId.NOTHING));
    }
    List<Column> columns = TableCopy.storedColumns(table);
    List<List<String>> values =
        set.stream()
            .map(each -> columns.stream().map(requireNonNull(each.after())::constant).toList())
            .toList();
    String delete = "DELETE " + RowSets.hint(set) + "FROM " + row.part().sql() + where(set);
    String insert = "INSERT INTO " + row.destination().sql() + RowCopier.valuesSql(columns, values);
    return Stream.of(
        write(row.part(), delete, List.of(), ShardWrite.LastId.NOTHING),
        write(row.destination(), insert, List.of(), ShardWrite.LastId.NOTHING));
  }

  /** Without a key, a set is one row, and any of those that are alike in every byte will do. */
  private String where(List<RowChange> set) {
    List<Column> key = identifyingKey(table);
    if (!key.isEmpty()) {
      return set.stream()
          .map(each -> requireNonNull(each.before()).condition(key))
          .collect(joining(" OR ", " WHERE ", ""));
    }
    Row row = requireNonNull(set.get(0).before());
    List<Column> columns = TableCopy.storedColumns(table);
    StringJoiner where = new StringJoiner(" AND ", " WHERE ", " LIMIT 1");
    for (Column column : columns) {
      String name = SqlBuilder.quoted(column.name());
      String constant = row.constant(column);
      if (column.kind() != TypeKind.OTHER) {
        where.add(row.condition(List.of(column)));
      }
      if (column.kind() == TypeKind.TEXT || column.kind() == TypeKind.OTHER) {
        where.add("CAST(%s AS BINARY) <=> CAST(%s AS BINARY)".formatted(name, constant));
      }
    }
    return where.toString();
  }

  /** The columns of the primary key, or of another that tells all rows apart. There may be none. */
  public static List<Column> identifyingKey(ShardedTable table) {
    TableSchema schema = table.schema();
    return schema.uniqueKeys().stream()
        .filter(key -> key.parts().stream().allMatch(part -> part.expression().isEmpty()))
        .map(
            key ->
                key.parts().stream()
                    .map(part -> requireNonNull(schema.column(part.column())))
                    .toList())
        .filter(columns -> columns.stream().noneMatch(Column::nullable))
        .findFirst()
        .orElse(List.of());
  }

  private String byKey(List<RowChange> alike) {
    RowChange row = alike.get(0);
    String where = where(alike);
    if (row.after() == null) {
      return "DELETE " + RowSets.hint(alike) + ignore() + "FROM " + row.part().sql() + where;
    }
    String set =
        new RowSets(table, execution.catalog())
            .assigned(row).entrySet().stream()
                .map(each -> SqlBuilder.quoted(each.getKey().name()) + " = " + each.getValue())
                .collect(joining(", "));
    String unchanged =
        "%1$s = %1$s".formatted(SqlBuilder.quoted(TableCopy.storedColumns(table).get(0).name()));
    return "UPDATE "
        + RowSets.hint(alike)
        + ignore()
        + row.part().sql()
        + " SET "
        + (set.isEmpty() ? unchanged : set)
        + where;
  }

  private Row after(int row) {
    return requireNonNull(rows.get(row).after());
  }

  private String ignore() {
    return statement.ignore() ? "IGNORE " : "";
  }

  private ShardWrite write(
      TableShard part, String sql, List<Integer> numbers, ShardWrite.LastId lastId) {
    Charset charset = statement.tokens().dialect().charset();
    return new ShardWrite(
        part, () -> sql.getBytes(charset), charset, numbers, lastId, ShardWrite.Form.EVALUATED);
  }
}
