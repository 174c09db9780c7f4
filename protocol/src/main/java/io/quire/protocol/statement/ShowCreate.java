package io.quire.protocol.statement;

import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;

/**
 * SHOW CREATE.
 *
 * @param name of the object, also if that is a database
 */
public record ShowCreate(Tokens text, Kind kind, TableName name) implements Statement {
  /** What the object is. */
  public enum Kind {
    DATABASE,
    TABLE,
    VIEW,
    TRIGGER,
    FUNCTION,
    PROCEDURE,
    EVENT
  }

  @Override
  public Verb verb() {
    return Verb.SHOW;
  }
}
