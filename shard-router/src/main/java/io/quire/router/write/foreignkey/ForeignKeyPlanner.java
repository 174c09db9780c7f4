package io.quire.router.write.foreignkey;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Load;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.TableUses;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.statement.WriteStatement;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ForeignKeyGraph;
import io.quire.router.catalog.ForeignKeyGraph.Change;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.planner.Planner;
import io.quire.router.planner.WritePlanner;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import io.quire.router.txn.Settings;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.WriteRule;
import io.quire.router.write.WriteStep;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tells which writes could break a foreign key that the gateway keeps, and gives them a step. */
public final class ForeignKeyPlanner {
  /** What a write needs done for the keys of one table. It depends on none of its constants. */
  private enum Work {
    NONE,
    PARENTS_OF_NEW_ROWS,
    ANY
  }

  private record WorkFor(String table) {}

  private final Catalog catalog;
  private final ForeignKeyGraph graph;
  private final boolean checks;

  public ForeignKeyPlanner(Catalog catalog, Settings settings) {
    this.catalog = catalog;
    this.graph = ForeignKeyGraph.of(catalog);
    this.checks = !catalog.foreignKeys().isEmpty() && areChecked(settings);
  }

  private static boolean areChecked(Settings settings) {
    String value = settings.variables().inForce("foreign_key_checks");
    return !"0".equals(value) && !"OFF".equals(value);
  }

  /** Whether a statement writes a plain table in a way that home cannot be left alone with. */
  public boolean takesFromHome(Statement statement) {
    if (!checks
        || !(statement instanceof WriteStatement write)
        || write.facts().tables().stream().noneMatch(name -> isKeyedPlain(name.name()))) {
      return false;
    }
    List<TableName> written =
        TableUses.of(write).written().stream().filter(name -> isKeyedPlain(name.name())).toList();
    return written.stream()
        .anyMatch(
            name -> {
              ShardedTable table = new KeyedTables(catalog).get(name.name());
              return mayConcern(write.verb(), table) && concerns(write.body(), table);
            });
  }

  /** The same for LOAD DATA. It gives the table, as the pipeline takes it, or null. */
  public @Nullable ShardedTable takesFromHome(Load load) {
    String name = load.table().name();
    ShardedTable table = checks && isKeyedPlain(name) ? new KeyedTables(catalog).get(name) : null;
    return table != null
            && (!graph.checkedKeys(name).isEmpty()
                || (load.replaces() && graph.reachesGatewayKey(Change.delete(name))))
        ? table
        : null;
  }

  private boolean isKeyedPlain(String name) {
    return catalog.foreignKeys().plainSchema(name) != null;
  }

  /** Spares most statements the parser, which refuses some forms that home takes. */
  private boolean mayConcern(Verb verb, ShardedTable table) {
    return (verb != Verb.DELETE && !graph.checkedKeys(table.name()).isEmpty())
        || graph.reachesGatewayKey(Change.delete(table.name()))
        || graph.reachesGatewayKey(
            Change.update(
                table.name(), table.schema().columns().stream().map(Column::name).toList()));
  }

  private boolean concerns(Modification statement, ShardedTable table) {
    return (statement instanceof Insert && !graph.checkedKeys(table.name()).isEmpty())
        || changesKeys(statement, table);
  }

  /** Whether what it does to existing rows concerns a key. */
  private boolean changesKeys(Modification statement, ShardedTable table) {
    Change change = changeOfRows(statement, table);
    if (change == null) {
      return false;
    }
    List<String> identity = KeyedTables.identity(table).stream().map(Column::name).toList();
    return graph.concernsGateway(change)
        || (!change.deletes()
            && change.affects(identity)
            && !graph.checkedKeys(table.name()).isEmpty());
  }

  /** What it may do to rows that exist. Null if nothing. */
  private @Nullable Change changeOfRows(Modification statement, ShardedTable table) {
    List<Assignment> assignments =
        statement instanceof Dml dml ? dml.assignments() : ((Insert) statement).onDuplicate();
    if (assignments.isEmpty()) {
      return statement instanceof Insert insert && !insert.replaces()
          ? null
          : Change.delete(table.name());
    }
    List<String> columns = new ArrayList<>(ForeignKeyTriggers.setByUpdate(table, catalog));
    assignments.stream()
        .filter(each -> mayBeOf(each.column(), statement, table))
        .forEach(each -> columns.add(each.column().name()));
    table.schema().columns().stream()
        .filter(Column::changesByItself)
        .forEach(column -> columns.add(column.name()));
    return Change.update(table.name(), columns);
  }

  private boolean mayBeOf(ColumnName column, Modification statement, ShardedTable table) {
    String qualifier = column.table();
    return qualifier == null
        || !(statement instanceof Dml dml)
        || dml.from().tables().stream()
            .anyMatch(
                each -> {
                  TableName name = each.name();
                  return each.alias().equalsIgnoreCase(qualifier)
                      && name != null
                      && graph.isSame(name.name(), table.name());
                });
  }

  /**
   * The rule that keeps the keys, or null if none is checked. It must come before all others.
   *
   * @param cascades a planner that lacks this rule
   */
  public @Nullable WriteRule rule(WritePlanner cascades, Planner planner) {
    if (!checks) {
      return null;
    }
    ForeignKeyStep exact = new ForeignKeyStep(cascades, planner);
    return (statement, table) -> stepFor(statement, table, exact);
  }

  private @Nullable WriteStep stepFor(
      Modification statement, ShardedTable table, ForeignKeyStep exact) {
    if (!catalog.foreignKeys().involves(table.name())) {
      return null;
    }
    return switch (Memo.get(
        statement.tokens(),
        catalog,
        new WorkFor(table.name()),
        Work.class,
        () -> workFor(statement, table))) {
      case NONE -> null;
      case PARENTS_OF_NEW_ROWS -> new ConstantParents(graph.checkedKeys(table.name()), exact);
      case ANY -> exact;
    };
  }

  private Work workFor(Modification statement, ShardedTable table) {
    if (!concerns(statement, table)) {
      return Work.NONE;
    }
    ForeignKeyTriggers.refuseSettingKeys(statement, table, catalog);
    return statement instanceof Insert && !changesKeys(statement, table)
        ? Work.PARENTS_OF_NEW_ROWS
        : Work.ANY;
  }

  /**
   * The gateway finds all of a DELETE's rows before it deletes any. MySQL finds each after the
   * cascades of those before it, which may have removed or changed rows of the same table.
   */
  public void refuseSearchOfOwnCascade(WriteStatement statement) {
    for (Change change : ownCascades(statement)) {
      Dml dml = (Dml) statement.body();
      if (!change.deletes()
          && dml.where().conjuncts().stream().anyMatch(each -> mayChange(each, change))) {
        throw changesOwnSearch(dml.table().name());
      }
    }
  }

  /** Whether a DELETE's cascade may remove rows that its LIMIT has counted. */
  public boolean limitsOwnCascade(WriteStatement statement) {
    return ownCascades(statement).stream().anyMatch(Change::deletes)
        && statement.body() instanceof Dml dml
        && dml.limit() != null
        && dml.limit() > 1;
  }

  /** What a DELETE of one table that the gateway follows does to other rows of that table. */
  private List<Change> ownCascades(WriteStatement statement) {
    if (!checks
        || statement.verb() != Verb.DELETE
        || !(statement.body() instanceof Dml dml)
        || !dml.isSingleTable()) {
      return List.of();
    }
    Change delete = Change.delete(dml.table().name());
    return graph.cascades(delete).stream()
        .filter(
            each -> graph.isSame(each.table(), delete.table()) && graph.reachesGatewayKey(delete))
        .toList();
  }

  /** The one case that only the rows can show: see {@link #mayChange}. */
  static void refuseSearchOfOwnParent(
      Dml dml, ShardedTable table, List<RowChange> rows, ForeignKeyGraph graph) {
    for (ForeignKey key : graph.keys().ofChild(table.name())) {
      List<Column> own = KeyedTables.columns(table, key.childColumns());
      if (key.onDelete() == ForeignKey.Action.SET_NULL
          && graph.isSame(key.parent(), table.name())
          && Change.update(table.name(), key.childColumns()).affects(names(dml.where()))) {
        List<Column> referenced = KeyedTables.columns(table, key.parentColumns());
        for (RowChange row : rows) {
          Row old = requireNonNull(row.before());
          List<String> parent = KeySearch.valueOf(old, own);
          if (parent != null && parent.equals(KeySearch.valueOf(old, referenced))) {
            throw changesOwnSearch(table.name());
          }
        }
      }
    }
  }

  public static SqlError changesOwnSearch(String table) {
    return Errors.unsupported(
        "a DELETE whose cascade can change which rows of " + table + " its WHERE or LIMIT takes",
        "Select the rows' keys, and delete by those.");
  }

  private static List<String> names(Expression condition) {
    return condition.names().stream().map(use -> use.column().name()).toList();
  }

  /** Unless a row is its own parent, its children do not have the same parent as it has. */
  private static boolean mayChange(Expression condition, Change change) {
    Comparison comparison = condition.unbracketed().comparison();
    return change.affects(names(condition))
        && !(comparison != null
            && comparison.operator() == Comparison.Operator.EQUAL
            && comparison.left().column() != null
            && comparison.right().literal() != null);
  }
}
