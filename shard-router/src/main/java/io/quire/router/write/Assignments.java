package io.quire.router.write;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ForeignKeys;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.TableSchema;
import io.quire.router.sharding.Placement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What the assignments of an UPDATE or an upsert mean for a table that has several parts. */
public final class Assignments {
  private Assignments() {}

  /** Refuses a column that it does not know, since MySQL might yet take it for this one. */
  static boolean assigns(Assignment assignment, Column wanted, ShardedTable table) {
    String name = assignment.column().name();
    Column column = table.schema().column(name);
    ShardedTable.Change altering = table.change();
    if (column == null) {
      throw altering != null
          ? TableErrors.duringChange(table.name(), altering.statement(), "setting " + name)
          : Errors.unsupported(
              "setting "
                  + name
                  + ", which "
                  + table.name()
                  + " did not have when the gateway last looked");
    }
    return column.equals(wanted);
  }

  /** Whether an upsert sets a column to anything but its own value or the new row's. */
  public static boolean upsertChanges(Insert insert, Column column, ShardedTable table) {
    return insert.onDuplicate().stream()
        .anyMatch(each -> assigns(each, column, table) && !keeps(each.value(), column, insert));
  }

  /** Whether an upsert sets a column to anything but its own value. */
  public static boolean upsertTakesNew(Insert insert, Column column, ShardedTable table) {
    return insert.onDuplicate().stream()
        .anyMatch(
            each ->
                assigns(each, column, table)
                    && !isItself(each.value(), column, insert.table().name()));
  }

  /** The same for an UPDATE of one table. */
  public static boolean updateChanges(Dml dml, Column column, ShardedTable table) {
    return dml.assignments().stream()
        .anyMatch(
            each -> assigns(each, column, table) && !isItself(each.value(), column, dml.alias()));
  }

  /** Whether the shard key, the id, a unique key or either end of a foreign key has a column. */
  public static boolean isInKey(Column column, ShardedTable table, Catalog catalog) {
    ForeignKeys foreign = catalog.foreignKeys();
    Placement placement = table.placement();
    return (placement != null && column.equals(placement.keyType().column()))
        || column.isAutoIncrement()
        || table.schema().uniqueKeys().stream().anyMatch(key -> key.dependsOn(column))
        || Stream.concat(
                foreign.ofChild(table.name()).stream().map(ForeignKey::childColumns),
                foreign.toParent(table.name()).stream().map(ForeignKey::parentColumns))
            .flatMap(List::stream)
            .anyMatch(column::isNamed);
  }

  private static boolean isItself(Expression value, Column column, String table) {
    Call call = value.call();
    boolean wrapped =
        call != null && call.name().equals("LAST_INSERT_ID") && column.isAutoIncrement();
    ColumnName source =
        (call != null && wrapped ? new Expression(value.tokens(), call.argumentList()) : value)
            .column();
    return source != null && column.isNamed(source.name()) && source.belongsTo(table);
  }

  private static boolean keeps(Expression value, Column column, Insert insert) {
    Call call = value.call();
    boolean wrapped =
        call != null
            && (call.name().equals("VALUES")
                || (call.name().equals("LAST_INSERT_ID") && column.isAutoIncrement()));
    ColumnName source =
        (call != null && wrapped ? new Expression(insert.tokens(), call.argumentList()) : value)
            .column();
    Insert.RowAlias alias = insert.alias();
    return source != null
        && column.isNamed(source.name())
        && (source.belongsTo(insert.table().name())
            // Renamed columns say nothing of which is which.
            || (alias != null && !alias.renamesColumns() && source.belongsTo(alias.name())));
  }

  /** For an INSERT whose rows are sent in several statements, each of which would start anew. */
  public static void refuseSeedsInUpsert(Insert insert, TableSchema schema) {
    if (insert.tail().hasRandomSequence(schema::has)) {
      throw Errors.unsupported(
          "RAND(seed) in the ON DUPLICATE KEY UPDATE of several rows", "Use RAND() or VALUES().");
    }
  }

  /** The same for a column's default, in any write. */
  static void refuseSeededDefaults(Modification statement, ShardedTable table) {
    for (String column : table.unsteadyDefaults()) {
      boolean omitted =
          statement instanceof Insert insert
              && InsertRows.columns(insert, table).stream().noneMatch(column::equalsIgnoreCase);
      if (omitted || new Expression(statement.tokens(), statement.tokens().all()).usesDefault()) {
        throw Errors.unsupported(
            "RAND(seed) as the default of " + table.name() + "." + column + ", for several rows",
            "Give the column its values, or leave the seed out.");
      }
    }
  }

  /** Replacements that turn {@code logical.column} into {@code physical.column}. */
  static Map<Span, String> requalified(Expression clauses, TableName logical, String physical) {
    Map<Span, String> replacements = new HashMap<>();
    for (Identifier qualifier : clauses.qualifiers()) {
      if (qualifier.name().equals(logical.name())) {
        replacements.put(qualifier.span(), SqlBuilder.quoted(physical));
      }
    }
    return replacements;
  }
}
