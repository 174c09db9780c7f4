package io.quire.protocol.statement;

import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import org.jspecify.annotations.Nullable;

/**
 * A SHOW that lists something of the server's. Its LIKE pattern is left to the server.
 *
 * @param table whose columns or indexes are listed
 * @param database that FROM or IN names
 * @param where its WHERE clause with that keyword, or an empty span
 */
public record Show(
    Tokens text, Subject subject, @Nullable TableName table, @Nullable String database, Span where)
    implements Statement {
  /** What is listed. */
  public enum Subject {
    DATABASES,
    TABLES,
    TABLE_STATUS,
    COLUMNS,
    INDEXES,
    TRIGGERS,
    EVENTS,
    /** FUNCTION STATUS or PROCEDURE STATUS. */
    ROUTINES,
    VARIABLES,
    /** Character sets or collations. */
    CHARACTER_SETS,
    /** Engines, status, plugins or privileges. */
    SERVER
  }

  @Override
  public Verb verb() {
    return Verb.SHOW;
  }
}
