package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.backend.Connection;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;

/**
 * MySQL commits before DDL and LOCK TABLES only once it has parsed the statement. The gateway
 * commits before any server has seen it, and so has home parse it first.
 */
public final class ImplicitCommit {
  /** MySQL says this only of a statement that it has parsed. */
  private static final int NOT_PREPARABLE = 1295;

  private ImplicitCommit() {}

  /** Fails with MySQL's own error, and runs nothing. */
  public static Future<Void> requireParsed(Tokens tokens, Execution execution) {
    if (execution.transactions().holdsNothing()) {
      return Future.succeededFuture();
    }
    if (tokens.facts().hasPlaceholder()) {
      throw Errors.strayPlaceholder();
    }
    // In a procedure no name is looked up. An unknown name is an error that follows the commit.
    byte[] inProcedure =
        new SqlBuilder(tokens).add("CREATE PROCEDURE _quire_parsed() ").add(tokens.all()).build();
    return execution
        .transactions()
        .onHome(
            execution.settings(),
            home -> parse(home, inProcedure).recover(ignored -> parse(home, tokens.sql())));
  }

  private static Future<Void> parse(Connection home, byte[] sql) {
    return home.validate(sql)
        .recover(
            failure ->
                SqlError.is(failure, NOT_PREPARABLE)
                    ? Future.succeededFuture()
                    : Future.failedFuture(failure));
  }
}
