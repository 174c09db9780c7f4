package io.quire.protocol.sql.ddl;

import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;

/** One thing that ALTER TABLE does. A {@link TableElement} is added, or defined anew. */
public sealed interface AlterAction
    permits TableElement,
        TableOption,
        AlterAction.DropColumn,
        AlterAction.RenameColumn,
        AlterAction.DropKey,
        AlterAction.DropForeignKey,
        AlterAction.ChangeConstraint,
        AlterAction.RenameTable,
        AlterAction.ChangePartitions,
        AlterAction.SwitchKeys,
        AlterAction.Other {
  Span span();

  /** DROP COLUMN. */
  record DropColumn(String column, @Override Span span) implements AlterAction {}

  /** RENAME COLUMN, or the names in CHANGE COLUMN, which may be the same. */
  record RenameColumn(String from, String to, @Override Span span) implements AlterAction {}

  /** DROP INDEX, or DROP PRIMARY KEY with the name PRIMARY. */
  record DropKey(String name, @Override Span span) implements AlterAction {}

  /** DROP FOREIGN KEY. */
  record DropForeignKey(Identifier name, @Override Span span) implements AlterAction {}

  /** DROP or ALTER of a CHECK or CONSTRAINT. The name may be that of any kind of constraint. */
  record ChangeConstraint(Identifier name, boolean drops, @Override Span span)
      implements AlterAction {}

  /** RENAME TO. */
  record RenameTable(TableName to, @Override Span span) implements AlterAction {}

  /** An operation on some of the table's partitions. */
  record ChangePartitions(Operation operation, @Override Span span) implements AlterAction {
    /** The word before PARTITION. */
    public enum Operation {
      ADD,
      DROP,
      TRUNCATE,
      REORGANIZE,
      COALESCE,
      REBUILD,
      EXCHANGE,
      DISCARD,
      IMPORT,
      ANALYZE,
      CHECK,
      OPTIMIZE,
      REPAIR
    }
  }

  /** DISABLE KEYS or ENABLE KEYS. */
  record SwitchKeys(@Override Span span) implements AlterAction {}

  /** A clause of any other kind. Its {@link TableOption}s are actions of their own. */
  record Other(@Override Span span) implements AlterAction {}
}
