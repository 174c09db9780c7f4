package io.quire.router.write;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Insert;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.ExplainNode;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Some rows of an INSERT or REPLACE, as one statement for each table that gets any.
 *
 * @param numbers which rows, from 0
 * @param generatingRow the first row for which a physical table may generate an id, or -1
 */
public record RoutedInsert(
    Insert insert, ShardedTable table, InsertRows rows, List<Integer> numbers, int generatingRow)
    implements RoutedWrite {
  RoutedInsert only(int row) {
    return new RoutedInsert(insert, table, rows, List.of(row), -1);
  }

  /** The same with other SQL for one value of its first row. It must have that column. */
  public RoutedInsert withFirst(Column column, String sql) {
    return new RoutedInsert(
        insert, table, rows.with(column, numbers.get(0), sql), numbers, generatingRow);
  }

  @Override
  public List<ShardWrite> statements() {
    SortedMap<Integer, List<Integer>> byTable = new TreeMap<>();
    for (int row : numbers) {
      byTable.computeIfAbsent(position(row), each -> new ArrayList<>()).add(row);
    }
    List<ShardWrite> statements = new ArrayList<>(byTable.size());
    byTable.forEach(
        (position, some) -> {
          TableShard part = table.parts().get(position);
          ShardWrite.LastId lastId =
              generatingRow < 0
                  ? ShardWrite.LastId.NOTHING
                  : position == position(generatingRow)
                      ? ShardWrite.LastId.GENERATES
                      : ShardWrite.LastId.GENERATES_LATER;
          statements.add(
              new ShardWrite(
                  part,
                  () -> rows.sqlFor(part, some),
                  insert.tokens().dialect().charset(),
                  some,
                  lastId.unlessAssignedBy(insert)));
        });
    return statements;
  }

  @Override
  public Ok reply(ShardWrite sent, Ok reply) {
    return rows.reply(reply, sent.rows());
  }

  /** MySQL reports the first generated id, or else the last explicit one. */
  @Override
  public Ok merge(List<ShardWrite> sent, List<Ok> replies) {
    int idTable = position(generatingRow >= 0 ? generatingRow : numbers.get(numbers.size() - 1));
    WriteTotals totals = new WriteTotals(insert.ignore());
    for (int i = 0; i < sent.size(); i++) {
      totals.addInsert(
          replies.get(i), sent.get(i).rows().size(), sent.get(i).part().position() == idTable);
    }
    return totals.ofInsert(false);
  }

  /** EXPLAIN takes no global ids, and so cannot show the statements that would have them. */
  @Override
  public ExplainNode describe(String title) {
    if (table.globalId() == null) {
      return RoutedWrite.super.describe(title);
    }
    return ExplainNode.of(
        title,
        numbers.stream().anyMatch(row -> rows.part(row) == null)
            ? table.parts()
            : numbers.stream()
                .map(this::position)
                .distinct()
                .sorted()
                .map(table.parts()::get)
                .toList());
  }

  private int position(int row) {
    return requireNonNull(rows.part(row)).position();
  }
}
