package io.quire.control.foreignkey;

import io.quire.protocol.error.DdlErrors;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.ddl.AlterAction;
import io.quire.protocol.sql.ddl.Clauses;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.sql.ddl.TableElement;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ForeignKeys;
import io.quire.router.config.TableRule;
import io.quire.router.schema.ForeignKey;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a statement's words and the catalog tell about its foreign keys, without any server. */
public record ForeignKeyRules(Catalog catalog) {
  private static final int FIRST_WITH_INLINE_KEYS = 90000;

  /** Whether the statement must run as a {@link ForeignKeyChange}. */
  public boolean concern(Ddl ddl) {
    boolean aboutTables =
        (ddl instanceof Ddl.CreateTable create && !create.temporary())
            || (ddl instanceof Ddl.DropTables drop && !drop.temporary())
            || (ddl instanceof Ddl.AlterTable alter && !leavesKeysAlone(alter))
            || ddl instanceof Ddl.TruncateTable
            || ddl instanceof Ddl.RenameTables;
    ForeignKeys known = catalog.foreignKeys();
    return aboutTables
        && (Stream.concat(ddl.targets().stream(), ddl.newNames().stream())
                .anyMatch(table -> known.isRecorded(table.name()))
            // A key of InnoDB's must not take the name of one that InnoDB does not know.
            || declared(ddl).stream().anyMatch(key -> !known.isEmpty() || isKept(ddl, key))
            || (ddl instanceof Ddl.AlterTable alter
                && catalog.isMapped(alter.table().name())
                && !alter.actions(AlterAction.DropForeignKey.class).isEmpty()));
  }

  /** Refuses the keys that the gateway cannot keep, and the forms that it cannot follow. */
  public void check(DefinitionStatement statement) {
    Ddl ddl = statement.ddl();
    for (TableElement.ForeignKey key : ddl.foreignKeys()) {
      if (!isKept(ddl, key)) {
        continue;
      }
      if (key.inline()) {
        requireIgnored();
        continue;
      }
      for (TableName table : List.of(ddl.targets().get(0), key.parent())) {
        if (isUnion(table.name()) || catalog.listing(table.name()) != null) {
          throw Errors.unsupported("a foreign key with the union or listing " + table.name());
        }
      }
    }
    if (ddl instanceof Ddl.CreateTable create && !create.query().isEmpty() && concern(ddl)) {
      throw Errors.unsupported(
          "AS SELECT together with this foreign key", "Create the table first, and then fill it.");
    }
    if (ddl instanceof Ddl.AlterTable alter && concern(ddl)) {
      for (AlterAction.DropForeignKey drop : alter.actions(AlterAction.DropForeignKey.class)) {
        Span rest = drop.span().after(drop.name().span());
        if (!rest.isEmpty()) {
          throw statement.unsupported(rest);
        }
      }
    }
  }

  /** MySQL drops the index that it has made for a key as soon as another can serve that key. */
  public DefinitionStatement droppingNeedlessIndexes(DefinitionStatement statement) {
    if (!(statement.ddl() instanceof Ddl.AlterTable alter)) {
      return statement;
    }
    List<String> needless =
        catalog.foreignKeys().ofChild(alter.table().name()).stream()
            .filter(
                key ->
                    alter.actions(TableElement.Key.class).stream()
                        .anyMatch(index -> serves(index, key)))
            .map(ForeignKey::generatedIndex)
            .filter(
                name ->
                    !name.isEmpty()
                        && alter.actions(AlterAction.DropKey.class).stream()
                            .noneMatch(drop -> drop.name().equalsIgnoreCase(name)))
            .toList();
    return needless.isEmpty()
        ? statement
        : (DefinitionStatement)
            statement.rewritten(Clauses.droppingIndexes(statement.text(), alter, needless));
  }

  private static boolean serves(TableElement.Key index, ForeignKey key) {
    List<String> columns = key.childColumns();
    return index.kind() != TableElement.Key.Kind.SEARCH
        && index.parts().size() >= columns.size()
        && IntStream.range(0, columns.size())
            .allMatch(
                i ->
                    !index.parts().get(i).prefix()
                        && columns.get(i).equalsIgnoreCase(index.parts().get(i).column()));
  }

  /** The statement without the clauses that add or drop a foreign key. */
  public static DefinitionStatement withoutKeys(DefinitionStatement statement) {
    Clauses clauses = new Clauses(statement.text());
    declared(statement.ddl()).forEach(clauses::remove);
    if (statement.ddl() instanceof Ddl.AlterTable alter) {
      alter.actions(AlterAction.DropForeignKey.class).forEach(clauses::remove);
    }
    return (DefinitionStatement) statement.rewritten(clauses.edited());
  }

  /** Without a column's own REFERENCES, which MySQL 8 ignores. */
  static List<TableElement.ForeignKey> declared(Ddl ddl) {
    return ddl.foreignKeys().stream().filter(key -> !key.inline()).toList();
  }

  /** The name of the constraint that an action drops, which may be a foreign key. */
  static @Nullable Identifier droppedConstraint(AlterAction action) {
    if (action instanceof AlterAction.DropForeignKey drop) {
      return drop.name();
    }
    return action instanceof AlterAction.ChangeConstraint change && change.drops()
        ? change.name()
        : null;
  }

  /** Home's copy of a broadcast table has all its rows, so InnoDB can keep a key to it there. */
  boolean isKept(String child, String parent) {
    return catalog.isMapped(child) || (catalog.isMapped(parent) && !catalog.isBroadcast(parent));
  }

  /** The name under which a table is recorded. */
  String recorded(TableName table) {
    return catalog.isMapped(table.name())
        ? catalog.rule(table.name()).name()
        : catalog.facts().fold(table.name());
  }

  /**
   * A parent can be dropped together with its children, and emptied if it is its own only child.
   */
  void requireUnreferenced(Ddl ddl, List<String> parents, List<ForeignKey> keys) {
    for (String parent : parents) {
      for (ForeignKey key : keys) {
        if (key.parent().equals(parent) && !parents.contains(key.child())) {
          throw ddl instanceof Ddl.DropTables
              ? DdlErrors.cannotDropParent(parent, key.name(), key.child())
              : DdlErrors.cannotTruncateParent(
                  catalog.map().home().name(), key.child(), key.name());
        }
      }
    }
  }

  private boolean isKept(Ddl ddl, TableElement.ForeignKey key) {
    return isKept(ddl.targets().get(0).name(), key.parent().name());
  }

  private boolean isUnion(String table) {
    return catalog.isMapped(table) && catalog.rule(table).method() == TableRule.Method.UNION;
  }

  private void requireIgnored() {
    if (catalog.facts().isMariaDb() || catalog.facts().versionNumber() >= FIRST_WITH_INLINE_KEYS) {
      throw Errors.unsupported(
          "REFERENCES in a column's definition, with a sharded or broadcast table",
          "Write a FOREIGN KEY clause.");
    }
  }

  /** Dumps disable keys while they hold the table's lock, so that must not wait for anything. */
  private static boolean leavesKeysAlone(Ddl.AlterTable alter) {
    return alter.actions().stream().allMatch(AlterAction.SwitchKeys.class::isInstance);
  }
}
