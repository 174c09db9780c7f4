package io.quire.protocol.sql.ddl;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a DDL statement asks for. */
public sealed interface Ddl {
  /** The tables or views that it creates, changes or drops. For an index, that is its table. */
  default List<TableName> targets() {
    return List.of();
  }

  /** The new names that it gives to tables. */
  default List<TableName> newNames() {
    return List.of();
  }

  default List<TableOption> options() {
    return List.of();
  }

  default List<TableElement.ForeignKey> foreignKeys() {
    return List.of();
  }

  /** The whole DEFINER clause, or an empty span. */
  default Span definer() {
    return Span.EMPTY;
  }

  /**
   * CREATE TABLE.
   *
   * @param like the table whose definition it copies
   * @param body what follows the name
   * @param closingBracket of the list of elements, or empty if there is no list
   * @param query from the first word of the query that fills it to the end, or empty
   */
  record CreateTable(
      TableName table,
      boolean temporary,
      boolean orReplace,
      @Nullable TableName like,
      Span body,
      List<TableElement> elements,
      Span closingBracket,
      @Override List<TableOption> options,
      Span query)
      implements Ddl {
    @Override
    public List<TableName> targets() {
      return List.of(table);
    }

    @Override
    public List<TableElement.ForeignKey> foreignKeys() {
      return only(TableElement.ForeignKey.class, elements);
    }
  }

  /**
   * ALTER TABLE, or the CREATE INDEX or DROP INDEX that stands for one.
   *
   * @param actions in the order in which they are written
   * @param digest the same for the same change, however it is spaced or quoted. A stored format.
   */
  record AlterTable(
      TableName table, boolean indexStatement, List<AlterAction> actions, String digest)
      implements Ddl {
    public <T extends AlterAction> List<T> actions(Class<T> kind) {
      return only(kind, actions);
    }

    @Override
    public List<TableName> targets() {
      return List.of(table);
    }

    @Override
    public List<TableName> newNames() {
      return actions(AlterAction.RenameTable.class).stream()
          .map(AlterAction.RenameTable::to)
          .toList();
    }

    @Override
    public List<TableOption> options() {
      return actions(TableOption.class);
    }

    @Override
    public List<TableElement.ForeignKey> foreignKeys() {
      return actions(TableElement.ForeignKey.class);
    }
  }

  /**
   * DROP TABLE.
   *
   * @param rest what follows that is not MySQL's syntax, such as MariaDB's NOWAIT
   */
  record DropTables(
      @Override List<TableName> targets, boolean temporary, boolean ifExists, Span rest)
      implements Ddl {}

  /**
   * TRUNCATE TABLE.
   *
   * @param rest as for {@link DropTables}
   */
  record TruncateTable(TableName table, Span rest) implements Ddl {
    @Override
    public List<TableName> targets() {
      return List.of(table);
    }
  }

  /** RENAME TABLE. The two lists are in step. */
  record RenameTables(@Override List<TableName> targets, @Override List<TableName> newNames)
      implements Ddl {}

  /**
   * ANALYZE TABLE or OPTIMIZE TABLE.
   *
   * @param command all that precedes the tables
   * @param rest what follows them, such as UPDATE HISTOGRAM
   */
  record MaintainTables(
      boolean rebuilds, Span command, @Override List<TableName> targets, Span rest)
      implements Ddl {}

  /**
   * CREATE VIEW or ALTER VIEW.
   *
   * @param query from its first SELECT, VALUES or TABLE to the end
   */
  record DefineView(TableName view, @Override Span definer, Span query) implements Ddl {
    @Override
    public List<TableName> targets() {
      return List.of(view);
    }
  }

  /** DROP VIEW. */
  record DropViews(@Override List<TableName> targets) implements Ddl {}

  /**
   * CREATE TRIGGER, FUNCTION, PROCEDURE or EVENT.
   *
   * @param trigger null for the other kinds
   */
  record CreateProgram(
      ProgramKind kind,
      TableName name,
      @Override Span definer,
      @Nullable Trigger trigger,
      ProgramBody body)
      implements Ddl {}

  /** DROP TRIGGER, FUNCTION, PROCEDURE or EVENT. */
  record DropProgram(ProgramKind kind, TableName name) implements Ddl {}

  /** CREATE DATABASE IF NOT EXISTS. */
  record EnsureDatabase(String name) implements Ddl {}

  /** DROP DATABASE, or CREATE DATABASE with nothing but a name, as scripts begin with. */
  record ResetDatabase(String name) implements Ddl {}

  /** Any other, and one that is malformed. */
  record Unknown(SqlError error) implements Ddl {}

  /** The kinds of stored program. */
  enum ProgramKind {
    TRIGGER,
    FUNCTION,
    PROCEDURE,
    EVENT
  }

  /** When a trigger fires. */
  record Trigger(boolean before, Event event, TableName table) {
    /** What is done to a row. */
    public enum Event {
      INSERT,
      UPDATE,
      DELETE
    }
  }

  private static <T> List<T> only(Class<T> kind, List<?> all) {
    return all.stream().filter(kind::isInstance).map(kind::cast).toList();
  }
}
