package io.quire.router.write;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.StrictMode;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import io.quire.router.schema.UniqueKey;
import java.math.BigInteger;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Sends a REPLACE as an upsert of all columns. In a table with one unique key MySQL does the same,
 * and so counts no deletion for an equal row. On a physical table, a counter's or lookup index's
 * delete trigger would stop it from that.
 */
record ReplaceInPlace(ShardedTable table, Execution execution) {
  private static final String NEW_ROW = OwnNames.PREFIX + "_new";

  /**
   * Null where an upsert could differ. An adopted table may be the parent of keys that the gateway
   * does not know, and outside strict mode or for generated columns, warnings would be repeated.
   */
  static @Nullable ReplaceInPlace of(ShardedTable table, Execution execution) {
    List<UniqueKey> keys = table.schema().uniqueKeys();
    Column id = table.autoIncrement();
    return keys.size() == 1
            && !table.adopted()
            && table.change() == null
            && table.triggers().all().isEmpty()
            && execution.catalog().foreignKeys().toParent(table.name()).isEmpty()
            && (id == null || (table.globalId() != null && keys.get(0).holds(id)))
            && table.schema().columns().stream().noneMatch(Column::isGenerated)
            && StrictMode.isOn(execution.settings())
        ? new ReplaceInPlace(table, execution)
        : null;
  }

  /** What follows the rows. */
  String tail(InsertRows rows) {
    boolean mariaDb = execution.catalog().facts().isMariaDb();
    // A default's expression must find the new values in the columns that it reads.
    return table.schema().columns().stream()
        .sorted(
            Comparator.comparing((Column column) -> !rows.has(column))
                .thenComparing(column -> column.extra().contains("default_generated")))
        .map(
            column -> {
              String name = SqlBuilder.quoted(column.name());
              String given = mariaDb ? "VALUES(" + name + ")" : NEW_ROW + "." + name;
              return name + " = " + (rows.has(column) ? given : "DEFAULT");
            })
        .collect(
            joining(", ", (mariaDb ? "" : " AS " + NEW_ROW) + " ON DUPLICATE KEY UPDATE ", ""));
  }

  /** The reply that REPLACE would have given for these rows. */
  Ok reply(Ok upserted, InsertRows rows, List<Integer> numbers) {
    int count = numbers.size();
    long deleted =
        execution.transactions().countsFoundRows()
            ? upserted.affectedRows() - count
            : count == 1 ? upserted.affectedRows() / 2 : WriteTotals.duplicates(upserted);
    Optional<BigInteger> given =
        rows.givenIds().isEmpty() ? Optional.empty() : rows.givenIds().get(numbers.get(count - 1));
    return new Ok(
        count + deleted,
        upserted.insertId() != 0 ? upserted.insertId() : given.orElse(BigInteger.ZERO).longValue(),
        upserted.status(),
        upserted.warnings(),
        upserted.info().replaceFirst("^(\\D*\\d+\\D+)\\d+", "$1" + deleted));
  }
}
