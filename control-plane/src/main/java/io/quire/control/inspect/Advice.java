package io.quire.control.inspect;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a user should know about a table that is served rightly, but slowly or with a limit. */
public final class Advice {
  private Advice() {}

  public static List<String> on(ShardedTable table) {
    return Stream.of(onChange(table), missingIndexes(table)).flatMap(List::stream).toList();
  }

  public static List<String> onChange(ShardedTable table) {
    if (table.hasDrifted()) {
      TableShard first = table.parts().get(0);
      TableShard other =
          table.parts().stream()
              .filter(part -> !CommonSchema.areAlike(first.schema(), part.schema()))
              .findFirst()
              .orElse(first);
      return List.of(
          "%s: %s has other columns than %s, so only those common to all physical tables are served until they are alike."
              .formatted(table.name(), other, first));
    }
    ShardedTable.Change change = table.change();
    return change == null
        ? List.of()
        : List.of(
            "%s: \"%s\" is under way or stopped half way, so only the columns common to all physical tables are served. Send it again to finish it, or send its reverse to undo it."
                .formatted(table.name(), change.statement()));
  }

  private static List<String> missingIndexes(ShardedTable table) {
    return Stream.concat(Stream.of(table.pageKey()), table.rankedOrders().stream())
        .filter(order -> !order.isEmpty())
        .distinct()
        .flatMap(order -> missingIndexes(table, order).stream())
        .toList();
  }

  private static List<String> missingIndexes(ShardedTable table, List<Column> key) {
    boolean isPageKey = key.equals(table.pageKey());
    String first = key.get(0).name();
    String what = isPageKey ? "the page key" : "the sort_by column " + first;
    String index = isPageKey ? "by_page_key" : SqlBuilder.quoted("by_" + first);
    String columns =
        key.stream()
            .map(column -> SqlBuilder.quoted(column.name()))
            .collect(Collectors.joining(", "));
    List<String> advice = new ArrayList<>();
    for (TableShard part : table.parts()) {
      if (part.schema().indexOrderedBy(key) == null) {
        advice.add(
            "%s: %s has no index on %s, so each page sorts it. Add one: ALTER TABLE %s ADD INDEX %s (%s);"
                .formatted(table.name(), part, what, part.sql(), index, columns));
      } else if (part.indexOrderedBy(key) == null) {
        advice.add(
            "%s: %s has other types in %s than the union, so each page sorts it. Make the types alike."
                .formatted(table.name(), part, what));
      }
    }
    return advice;
  }
}
