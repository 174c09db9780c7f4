package io.quire.router.plan;

import static java.util.Objects.requireNonNull;

import io.quire.router.catalog.Part;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.error.Errors;
import io.quire.router.exec.Execution;
import io.quire.router.exec.Operator;
import io.quire.router.exec.Tally;
import io.quire.router.exec.Write;
import io.quire.router.placement.Key;
import io.quire.router.placement.KeyType;
import io.quire.router.placement.Placement;
import io.quire.router.schema.Column;
import io.quire.router.sql.Assignment;
import io.quire.router.sql.ColumnName;
import io.quire.router.sql.Insert;
import io.quire.router.sql.Literal;
import io.quire.router.sql.Span;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.Tokens;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Deals the rows of an INSERT or REPLACE out to their physical tables. */
final class InsertPlanner {
  private final TextWeights weights;

  InsertPlanner(TextWeights weights) {
    this.weights = weights;
  }

  Future<Operator> plan(Insert insert, ShardedTable table, Execution execution) {
    Rows rows = new Rows(insert, table, execution);
    rows.requireKeyKept();
    return new StoredKeys(insert.tokens(), table, weights, execution, insert.ignore())
        .of(rows.read())
        .map(rows::deal);
  }

  /** One statement's rows. */
  private static final class Rows {
    private final Insert insert;
    private final Tokens tokens;
    private final ShardedTable table;
    private final Execution execution;
    private final Placement placement;
    private final Column key;
    private final List<String> columns;
    private final int keyIndex;
    private int firstGeneratingRow = -1;

    Rows(Insert insert, ShardedTable table, Execution execution) {
      this.insert = insert;
      this.tokens = insert.tokens();
      this.table = table;
      this.execution = execution;
      this.placement = requireNonNull(table.placement());
      this.key = placement.keyType().column();
      List<String> listed = insert.columns();
      this.columns =
          listed != null
              ? listed
              : insert.rows().get(0).isEmpty()
                  ? List.of()
                  : table.schema().visibleColumns().stream().map(Column::name).toList();
      this.keyIndex = indexOf(key);
    }

    /**
     * An upsert may set the key only to itself or to the new row's, which lives in the same table.
     */
    void requireKeyKept() {
      for (Assignment assignment : insert.onDuplicate()) {
        Span value = assignment.value();
        boolean fromNewRow =
            tokens.is(value.from(), "VALUES") && tokens.after(value.from() + 1) == value.to();
        ColumnName source =
            ColumnName.parse(tokens, fromNewRow ? tokens.inside(value.from() + 1) : value);
        boolean kept =
            source != null
                && key.isNamed(source.name())
                && (source.table() == null
                    || source.table().equals(insert.table().name())
                    || source.table().equals(insert.rowAlias()));
        if (ChangePlanner.assigns(assignment, key, table) && !kept) {
          throw Errors.unsupported(
              "changing the shard key " + key.name() + " in ON DUPLICATE KEY UPDATE");
        }
      }
    }

    /** Each row's expression for the key, once the row is known to be fit for routing. */
    List<Span> read() {
      Column id =
          table.schema().columns().stream()
              .filter(Column::isAutoIncrement)
              .findFirst()
              .orElse(null);
      int idIndex = id == null ? -1 : indexOf(id);
      boolean zeroGenerates = !execution.hasMode("NO_AUTO_VALUE_ON_ZERO");
      List<Span> keys = new ArrayList<>();
      for (int row = 0; row < insert.rows().size(); row++) {
        List<Span> values = insert.values(row);
        if (values.size() != columns.size() || values.stream().anyMatch(Span::isEmpty)) {
          throw Errors.unsupported("a row whose values do not match its columns");
        }
        if (id != null
            && firstGeneratingRow < 0
            && (idIndex < 0 || mayGenerate(id, values.get(idIndex), zeroGenerates))) {
          requireOwnIds(id);
          firstGeneratingRow = row;
        }
        keys.add(keyIndex < 0 ? Span.EMPTY : values.get(keyIndex));
      }
      return keys;
    }

    private boolean mayGenerate(Column id, Span value, boolean zeroGenerates) {
      Literal literal = Literal.parse(tokens, value);
      Key given = literal == null ? null : new KeyType(id).stored(literal);
      return literal == null
          || given == null
          || given.isNull()
          || (zeroGenerates && new BigInteger(literal.text()).signum() == 0);
    }

    private void requireOwnIds(Column id) {
      if (id.equals(key) || !table.hasShardIds()) {
        throw Errors.unsupported(
            "generating " + table.name() + "." + id.name() + " for all shards",
            "Give each row its id as a number"
                + (id.equals(key)
                    ? "."
                    : ", or set 'ids: shard' in the map if ids may repeat between physical tables."));
      }
    }

    Operator deal(List<StoredKeys.Stored> keys) {
      SortedMap<Integer, List<Integer>> byTable = new TreeMap<>();
      for (int row = 0; row < keys.size(); row++) {
        byTable
            .computeIfAbsent(placement.tableOf(keys.get(row).key()), each -> new ArrayList<>())
            .add(row);
      }
      List<Write.Step> steps = new ArrayList<>();
      byTable.forEach(
          (position, rows) ->
              steps.add(
                  new Write.Step(
                      table.parts().get(position),
                      () -> sql(table.parts().get(position), rows, keys),
                      rows)));
      if (steps.size() > 1) {
        Planner.shareClock(tokens, table, execution);
      }
      // MySQL reports the first generated id, or else the last explicit one.
      int idRow = firstGeneratingRow >= 0 ? firstGeneratingRow : keys.size() - 1;
      int idStep = byTable.headMap(placement.tableOf(keys.get(idRow).key())).size();
      int count = keys.size();
      boolean ignore = insert.ignore();
      return new Write(
          "Insert",
          table,
          List.of(),
          steps,
          replies -> Tally.ofInserts(replies, count, ignore, idStep),
          firstGeneratingRow >= 0 ? idStep : -1);
    }

    private byte[] sql(Part part, List<Integer> rows, List<StoredKeys.Stored> keys) {
      boolean addKey = keyIndex < 0 && keys.get(0).constant() != null;
      SqlBuilder sql =
          new SqlBuilder(tokens).addAllBefore(insert.table().span().from()).add(part.sql());
      sql.add(
          Stream.concat(columns.stream(), addKey ? Stream.of(key.name()) : Stream.of())
              .map(SqlBuilder::quoted)
              .collect(Collectors.joining(", ", " (", ") VALUES ")));
      String opening = "(";
      for (int row : rows) {
        String constant = keys.get(row).constant();
        sql.add(opening);
        opening = ", (";
        if (constant == null && insert.assignments().isEmpty()) {
          sql.add(insert.rows().get(row));
        } else {
          addValues(sql, insert.values(row), constant);
        }
        sql.add(")");
      }
      return sql.add(" ")
          .add(
              insert.tail(), ChangePlanner.requalified(tokens, insert.tail(), insert.table(), part))
          .build();
    }

    private void addValues(SqlBuilder sql, List<Span> values, @Nullable String keyConstant) {
      for (int i = 0; i < values.size(); i++) {
        sql.add(i == 0 ? "" : ", ");
        if (i == keyIndex && keyConstant != null) {
          sql.add(keyConstant);
        } else {
          sql.add(values.get(i));
        }
      }
      if (keyIndex < 0 && keyConstant != null) {
        sql.add((values.isEmpty() ? "" : ", ") + keyConstant);
      }
    }

    private int indexOf(Column column) {
      return IntStream.range(0, columns.size())
          .filter(i -> column.isNamed(columns.get(i)))
          .findFirst()
          .orElse(-1);
    }
  }
}
