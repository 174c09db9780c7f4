package io.quire.protocol.sql.ddl;

import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A column, key or constraint. One that is written within a column's definition follows it. */
public sealed interface TableElement extends AlterAction {
  /** A column, whose type and attributes are in its span. */
  record Column(String name, @Override Span span) implements TableElement {}

  /**
   * An index.
   *
   * @param name null if MySQL is to choose one
   */
  record Key(Kind kind, @Nullable String name, List<KeyPart> parts, @Override Span span)
      implements TableElement {
    /** SEARCH stands for FULLTEXT and SPATIAL. */
    public enum Kind {
      PRIMARY,
      UNIQUE,
      PLAIN,
      SEARCH;

      /** Takes the keywords before the index's name. */
      static Kind of(Set<String> words) {
        if (words.contains("FULLTEXT") || words.contains("SPATIAL")) {
          return SEARCH;
        }
        return words.contains("PRIMARY") ? PRIMARY : words.contains("UNIQUE") ? UNIQUE : PLAIN;
      }
    }
  }

  /**
   * One part of an index.
   *
   * @param column null for an expression
   * @param prefix whether only the start of the column's values is indexed
   */
  record KeyPart(@Nullable String column, boolean prefix, Span span) {}

  /**
   * A foreign key.
   *
   * @param inline whether it is a column's own REFERENCES, which MySQL 8 ignores
   */
  record ForeignKey(
      @Nullable Identifier name,
      List<String> columns,
      TableName parent,
      List<String> parentColumns,
      Action onDelete,
      Action onUpdate,
      boolean inline,
      @Override Span span)
      implements TableElement {
    /** What becomes of a child row. NO ACTION is RESTRICT in InnoDB. */
    public enum Action {
      RESTRICT,
      CASCADE,
      SET_NULL,
      SET_DEFAULT
    }
  }

  /** A CHECK constraint. */
  record Check(@Nullable Identifier name, @Override Span span) implements TableElement {}
}
