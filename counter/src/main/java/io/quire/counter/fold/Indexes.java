package io.quire.counter.fold;

import io.quire.counter.rank.RankColumn;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tells which reads of a user's table are cheap. Its indexes are looked up seldom. */
final class Indexes {
  private static final Duration REMEMBERED = Duration.ofMinutes(1);

  /** So many rows can be read and sorted without an index in their order. */
  private static final int FEW_ROWS = 2_000;

  private final StoredCounter counter;
  private @Nullable TableSchema schema;
  private long readAt;

  Indexes(StoredCounter counter) {
    this.counter = counter;
  }

  /** The table as {@code t}, for a FROM that finds a value's rows. Null if that would scan. */
  @Nullable String sourceFor(AdminConnection shard, CountedColumn column) {
    return column.canSeek() ? indexed(shard, List.of(column.column())) : null;
  }

  /** The same for ranges of a tree's keys. */
  @Nullable String sourceFor(AdminConnection shard, Tree tree, long treeRows, long tableRows) {
    CountedColumn column = tree.column();
    String source = null;
    if (column == null || column.canSeek()) {
      List<Column> key = new ArrayList<>(column == null ? List.of() : List.of(column.column()));
      int fixed = key.size();
      tree.order().columns().stream().map(RankColumn::column).forEach(key::add);
      int shortest = fixed == 1 && treeRows <= FEW_ROWS ? 1 : fixed + 1;
      for (int length = key.size(); source == null && length >= shortest; length--) {
        source = indexed(shard, key.subList(0, length).stream().distinct().toList());
      }
    }
    return source == null && tableRows <= FEW_ROWS ? counter.tableSql() + " AS t" : source;
  }

  private @Nullable String indexed(AdminConnection shard, List<Column> key) {
    if (schema == null || System.nanoTime() - readAt > REMEMBERED.toNanos()) {
      schema = new Dictionary(shard).schema(counter.table().name());
      readAt = System.nanoTime();
    }
    Index index = schema == null ? null : schema.indexOrderedBy(key);
    return index == null
        ? null
        : counter.tableSql() + " AS t FORCE INDEX (" + SqlBuilder.quoted(index.name()) + ")";
  }
}
