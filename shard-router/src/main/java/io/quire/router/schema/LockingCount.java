package io.quire.router.schema;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import java.util.List;
import java.util.Locale;

/**
 * The select list of a query that locks a write's rows beforehand. MySQL would answer a bare count
 * from a secondary index, and lock each entry before its row. That would deadlock with the row's
 * holder as it changes the entry, where the write itself only waits.
 */
public final class LockingCount {
  private LockingCount() {}

  /** Follows some aggregates with others, so that no secondary index has all that they read. */
  public static String selectList(String aggregates, TableSchema schema) {
    List<String> primary = schema.primaryKey();
    return schema.indexes().stream()
        .filter(index -> !index.isPrimary())
        .flatMap(
            index ->
                schema.columns().stream()
                    .filter(column -> !column.isGenerated())
                    .map(column -> column.name().toLowerCase(Locale.ROOT))
                    .filter(name -> !primary.contains(name) && !index.sortsBy(name))
                    .limit(1))
        .distinct()
        .map(name -> ", COUNT(" + SqlBuilder.quoted(name) + ")")
        .collect(joining("", aggregates, ""));
  }
}
