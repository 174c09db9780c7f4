package io.quire.router.write.foreignkey;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.ReferenceErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.ForeignKeyGraph.Change;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.engine.Execution;
import io.quire.router.engine.StrictMode;
import io.quire.router.planner.Planner;
import io.quire.router.planner.WritePlanner;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Settings;
import io.quire.router.write.BatchWriter;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.unique.Duplicates;
import io.vertx.core.Future;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Changes the children that a {@link Cascade} has locked, so that it looks like InnoDB's doing.
 *
 * @param writes a planner that adds no step for foreign keys
 */
record CascadeWriter(WritePlanner writes, Planner planner, Execution execution, Dialect dialect) {
  private static final int DATA_TOO_LONG = 1406;

  /** In any language, error 1062 ends with the key's name in quotes. */
  private static final Pattern KEY_NAME = Pattern.compile("'([^']*)'[^']*$");

  Future<Void> write(Cascade.Level level, ForeignKey key, Map<Column, String> assigned) {
    ShardedTable table = level.table();
    List<Column> identity = KeyedTables.identity(table);
    String name = SqlBuilder.quoted(table.name());
    String where =
        level.rows().stream()
            .map(row -> requireNonNull(row.before()).condition(identity))
            .collect(joining(" OR ", " WHERE ", ""));
    String sql =
        level.change().deletes()
            ? "DELETE FROM " + name + where
            : "UPDATE " + name + " SET " + setSql(table, assigned) + where;
    // Its warnings and ids are none of the client's.
    Execution unseen = execution.with(execution.settings());
    return new BatchWriter(
            writes, planner, unseen, writeSettings(level.change(), assigned.keySet()))
        .write(table.name(), sql.getBytes(dialect.charset()), dialect)
        .recover(failure -> Future.failedFuture(asInnoDbs(failure, level, key)))
        .map(
            ok ->
                level.change().deletes()
                    ? Cascade.requireNoneMoved(ok, level.rows().size(), table, execution)
                    : ok)
        .mapEmpty();
  }

  /** A column that is set, even to itself, gets no automatic timestamp. */
  private static String setSql(ShardedTable table, Map<Column, String> assigned) {
    return table.schema().columns().stream()
        .filter(
            column ->
                assigned.containsKey(column) || (column.changesByItself() && !column.isGenerated()))
        .map(
            column -> {
              String name = SqlBuilder.quoted(column.name());
              return name + " = " + assigned.getOrDefault(column, name);
            })
        .collect(joining(", "));
  }

  /** InnoDB fires no trigger for a child, and in no mode cuts a value short for it. */
  private Settings writeSettings(Change change, Set<Column> assigned) {
    Settings settings = execution.settings();
    Variables variables = settings.variables().without("sql_safe_updates");
    if (!ForeignKeyTriggers.firedBy(change, execution.catalog()).isEmpty()) {
      variables = variables.withUserVariable(TableTriggers.SKIP_VARIABLE, "1");
    }
    if (!StrictMode.isOn(settings) && assigned.stream().anyMatch(CascadeWriter::isString)) {
      String mode = requireNonNull(variables.get("sql_mode"));
      variables =
          variables.with("sql_mode", mode + (mode.isEmpty() ? "" : ",") + "STRICT_ALL_TABLES");
    }
    return settings.with(variables);
  }

  private static boolean isString(Column column) {
    return column.kind() == TypeKind.TEXT || column.kind() == TypeKind.BYTES;
  }

  private Throwable asInnoDbs(Throwable failure, Cascade.Level level, ForeignKey key) {
    if (SqlError.is(failure, DATA_TOO_LONG)) {
      return ReferenceErrors.rowIsReferenced(
          ParentCheck.describe(key, execution), dialect.charset());
    }
    if (!SqlError.is(failure, Duplicates.ERROR)) {
      return failure;
    }
    Matcher name = KEY_NAME.matcher(new String(((SqlError) failure).text(), dialect.charset()));
    Cascade.Level first = level.path().reduce((child, parent) -> parent).orElseThrow();
    String child = level.table().name();
    return ReferenceErrors.cascadeDuplicate(
        first.table().name(),
        entry(first.table(), first.rows().get(0)),
        child,
        name.find() ? name.group(1).replaceFirst("^" + Pattern.quote(child + "."), "") : "",
        dialect.charset());
  }

  /** A row's values in its table's first key, as messages show them. */
  private static String entry(ShardedTable table, RowChange change) {
    Row row = Objects.requireNonNullElse(change.after(), change.before());
    return KeyedTables.columns(table, table.schema().primaryKey()).stream()
        .map(column -> shown(row.constant(column)))
        .collect(joining("-"));
  }

  private static String shown(String constant) {
    int quote = constant.indexOf('\'');
    if (quote < 0) {
      return constant;
    }
    String text = constant.substring(quote + 1, constant.length() - 1);
    return quote == 0
        ? text
        : new String(
            HexFormat.of().parseHex(text), constant.startsWith("_latin1") ? ISO_8859_1 : UTF_8);
  }
}
