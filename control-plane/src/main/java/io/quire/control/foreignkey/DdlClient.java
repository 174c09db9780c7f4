package io.quire.control.foreignkey;

import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.wire.Ok;

/** What a {@link ForeignKeyChange} needs of the session that asked for it. Calls block. */
public interface DdlClient {
  /** The session's {@code foreign_key_checks}. */
  boolean checksKeys();

  /** How long to wait for a table that is in use. */
  long lockSeconds();

  /** Runs a statement on copies in home, under the session's variables. */
  void tryInHome(Tokens statement);

  /** Runs a statement that has no key of the gateway's on the real tables. */
  Ok run(DefinitionStatement statement);

  /** The number that a query on logical tables gives first, or 0 if it gives no row. */
  long number(String query);

  /** Returns when every gateway knows the recorded keys. */
  void announce();
}
