package io.quire.pager.advice;

import io.quire.protocol.statement.Administration;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.User;
import io.quire.router.engine.Execution;
import io.quire.router.engine.OwnStatement;
import io.quire.router.engine.Scan;
import io.quire.router.schema.TableSchema;
import io.quire.router.slowlog.SlowStatement;
import io.vertx.core.Future;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The lists and counts that were slow on this gateway under one version of its map. */
public final class SlowLists implements OwnStatement {
  private static final int MOST_PATTERNS = 200;

  private record Pattern(String user, String text) {}

  /** The remedy holds for the table as it was then. */
  private record Entry(
      String table, TableSchema schema, String text, long times, long millis, Remedy remedy) {}

  /** The one that was last slow comes last. */
  private final Map<Pattern, Entry> entries = new LinkedHashMap<>();

  /** Takes a slow query, and what it read first. */
  public void add(SlowStatement statement, Scan scan) {
    Remedy remedy = Remedy.of(scan);
    if (remedy != null) {
      add(statement, scan.table(), remedy);
    }
  }

  private synchronized void add(SlowStatement statement, ShardedTable table, Remedy remedy) {
    Pattern pattern = new Pattern(statement.user(), statement.text());
    Entry old = entries.remove(pattern);
    long times = 1;
    long millis = statement.millis();
    Remedy kept = remedy;
    if (old != null && old.schema.equals(table.schema())) {
      times += old.times;
      millis += old.millis;
      // Shallow and deep pages share a pattern, and only the deep ones need the map.
      kept = remedy.map().isEmpty() && !old.remedy.map().isEmpty() ? old.remedy : remedy;
    }
    entries.put(
        pattern, new Entry(table.name(), table.schema(), pattern.text, times, millis, kept));
    if (entries.size() > MOST_PATTERNS) {
      entries.remove(entries.keySet().iterator().next());
    }
  }

  @Override
  public @Nullable Future<Ok> run(
      Statement statement, User user, Execution execution, RowSink sink) {
    if (!(statement instanceof Administration.ShowQuireAdvice)) {
      return null;
    }
    sink.columns(
        List.of(
            ColumnDefinition.text("Table"),
            ColumnDefinition.text("Statement"),
            ColumnDefinition.count("Times"),
            ColumnDefinition.count("Millis"),
            ColumnDefinition.text("Index"),
            ColumnDefinition.text("Map"),
            ColumnDefinition.text("Note")));
    for (Entry each : costliestOf(user)) {
      if (isCurrent(each, execution.catalog())) {
        Remedy remedy = each.remedy;
        sink.row(
            TextRow.encode(
                List.of(
                    each.table,
                    each.text,
                    each.times,
                    each.millis,
                    remedy.index(),
                    remedy.map(),
                    remedy.note())));
      }
    }
    return Future.succeededFuture(Ok.NOTHING);
  }

  private synchronized List<Entry> costliestOf(User user) {
    return entries.entrySet().stream()
        .filter(each -> each.getKey().user.equals(user.name()))
        .map(Map.Entry::getValue)
        .sorted(Comparator.comparingLong(Entry::millis).reversed())
        .toList();
  }

  private static boolean isCurrent(Entry entry, Catalog catalog) {
    ShardedTable table = catalog.find(catalog.rule(entry.table));
    return table != null && table.schema().equals(entry.schema);
  }
}
