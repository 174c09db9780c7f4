package io.quire.counter.verify;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TypeKind;
import java.util.List;
import java.util.Set;

/**
 * How a {@link TruncateDetector} asks whether a table has been emptied or exchanged.
 *
 * <p>On MySQL no probe may read a row. The server crashes on a row that IMPORT TABLESPACE brought
 * in after the reader's snapshot (its bug 115951). MariaDB does not.
 */
sealed interface Probe {
  /** An expression that gets error 1412 if the table was rebuilt after the snapshot. */
  record Opening(String expression) implements Probe {}

  /** Expressions whose values change within one snapshot only if the table's files do. */
  record FirstKeys(List<String> expressions) implements Probe {}

  /**
   * A statement that MySQL prepares again after any DDL on the table. FLUSH TABLES does that too,
   * so this is only for tables that {@link Opening} cannot serve.
   */
  record Prepared() implements Probe {}

  /** Kinds whose columns keep their type in a UNION, so that the look-up can use the index. */
  Set<TypeKind> KEYS =
      Set.of(
          TypeKind.INTEGER,
          TypeKind.DECIMAL,
          TypeKind.DATE,
          TypeKind.DATETIME,
          TypeKind.TIMESTAMP,
          TypeKind.TEXT,
          TypeKind.BYTES);

  /** For a table without partitions. */
  static Probe of(TableShard part, boolean mariaDb) {
    if (mariaDb) {
      return anyRow(part.table());
    }
    for (Index index : part.schema().indexes()) {
      Column first =
          index.columns().isEmpty() ? null : part.schema().column(index.columns().get(0));
      if (first != null && KEYS.contains(first.kind())) {
        return noRow(part.table(), index.name(), first.name());
      }
    }
    return new Prepared();
  }

  /** For one of the tables that hold the counts. */
  static Probe ofOwn(PhysicalTable table, boolean mariaDb) {
    return mariaDb ? anyRow(table) : noRow(table, "PRIMARY", "table_name");
  }

  static String name(PhysicalTable table) {
    return SqlBuilder.quoted(table.database().name()) + "." + SqlBuilder.quoted(table.name());
  }

  private static Probe anyRow(PhysicalTable table) {
    return new Opening("(SELECT 1 FROM %s LIMIT 1)".formatted(name(table)));
  }

  /**
   * Opens the index to look up NULL, which equals no key. Were there only one NULL, the optimizer
   * would see that and leave the index alone.
   */
  private static Probe noRow(PhysicalTable table, String index, String column) {
    return new Opening(
        "(SELECT COUNT(t.%3$s) FROM (SELECT %3$s AS k FROM %1$s WHERE FALSE UNION ALL SELECT NULL UNION ALL SELECT NULL) AS nulls LEFT JOIN %1$s AS t FORCE INDEX (%2$s) ON t.%3$s = nulls.k)"
            .formatted(name(table), SqlBuilder.quoted(index), SqlBuilder.quoted(column)));
  }
}
