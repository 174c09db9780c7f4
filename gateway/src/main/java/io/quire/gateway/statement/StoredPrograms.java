package io.quire.gateway.statement;

import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * Creating and calling triggers, routines and events in home. Their bodies run there with the
 * gateway's account and out of its sight, so they may do no more than read and write plain tables.
 */
public final class StoredPrograms {
  private static final Set<String> KINDS = Words.of("TRIGGER FUNCTION PROCEDURE EVENT");
  private static final Set<String> FORBIDDEN =
      Words.of(
          "PREPARE EXECUTE GLOBAL PERSIST PERSIST_ONLY GRANT REVOKE KILL FLUSH RESET SHUTDOWN RESTART INSTALL UNINSTALL SHOW CREATE ALTER DROP"
              + " TRUNCATE RENAME ANALYZE OPTIMIZE REPAIR CHECK CHECKSUM LOAD UNLOCK COMMIT ROLLBACK START STOP CHANGE PURGE XA SAVEPOINT BINLOG"
              + " CLONE IMPORT CACHE DESCRIBE EXPLAIN SONAME HELP");
  private static final int NEEDS_MULTIPLE_RESULTS = 1312;
  private static final int LATEST_DEFINER = 8;

  private final Tokens tokens;
  private final Execution execution;
  private final Catalog catalog;

  public StoredPrograms(Tokens tokens, Execution execution) {
    this.tokens = tokens;
    this.execution = execution;
    this.catalog = execution.catalog();
  }

  /** Whatever a client creates belongs to the gateway's account, and never to a mightier one. */
  public static Tokens withoutDefiner(Tokens tokens) {
    for (int i = 1; i < LATEST_DEFINER; i++) {
      if (tokens.is(i, "DEFINER") && tokens.is(i + 1, "=")) {
        int end =
            i
                + 3
                + (tokens.is(i + 3, "(")
                    ? 2
                    : tokens.kind(i + 3) == TokenKind.USER_VARIABLE ? 1 : 0);
        return end < tokens.size()
            ? Substitution.apply(tokens, Map.of(new Span(i, end), " "))
            : tokens;
      }
    }
    return tokens;
  }

  public static boolean creates(Tokens tokens) {
    return tokens.is(0, "CREATE") && KINDS.contains(tokens.keyword(1));
  }

  public Future<Ok> create(LiveCatalog live) {
    Cursor in = new Cursor(tokens, 2);
    in.accept("IF", "NOT", "EXISTS");
    NameGuard.check(in.tableName(), catalog);
    if (tokens.is(1, "TRIGGER")) {
      NameGuard.check(new Cursor(tokens, in.at() + 3).tableName(), catalog);
    }
    NameGuard.check(tokens, catalog);
    checkBody(in.at());
    SessionTransaction transactions = execution.transactions();
    return transactions
        .commit()
        .compose(
            ignored ->
                transactions.onHome(
                    execution.settings(),
                    home ->
                        home.query(tokens.sql(), RowSink.DISCARD)
                            .compose(
                                ok ->
                                    execution.diagnostics().noteWarnings(home, ok, text -> text))))
        .compose(ok -> live.refreshHomeObjects().map(ok));
  }

  /**
   * A procedure that was made directly on home may do anything, even end the transaction. So no
   * other client gets its connection afterwards, and no write on a shard may depend on it.
   */
  public Future<Ok> call(Tokens resolved, RowSink sink) {
    TableName procedure = new Cursor(tokens, 1).tableName();
    NameGuard.check(procedure, catalog);
    NameGuard.checkUse(Set.of(procedure.name().toUpperCase(Locale.ROOT)), true, catalog);
    NameGuard.requireNoneSharded(NameGuard.check(tokens, catalog), catalog, "CALL");
    SessionTransaction transactions = execution.transactions();
    if (transactions.hasWrittenShards()) {
      throw Errors.unsupported("CALL in a transaction that has written a sharded table");
    }
    HomeStatement statement = new HomeStatement(resolved, true);
    boolean[] stillOpen = {true};
    return statement
        .withConnection(
            execution,
            home -> {
              home.retire();
              return statement
                  .send(home, execution, sink)
                  .onSuccess(ignored -> stillOpen[0] = home.inTransaction());
            })
        .compose(
            ok -> stillOpen[0] ? Future.succeededFuture(ok) : transactions.commit().map(ok),
            failure ->
                Future.failedFuture(
                    SqlError.is(failure, NEEDS_MULTIPLE_RESULTS)
                        ? Errors.unsupported(
                            "procedures that return result sets", "Use OUT parameters.")
                        : failure));
  }

  private void checkBody(int from) {
    for (int i = from; i < tokens.size(); i++) {
      refuseIfForbidden(i, tokens.keyword(i));
    }
    ProgramVariables.check(tokens, from);
  }

  /**
   * Whether the statement has a BY before this token, so that DESC is an order and not DESCRIBE.
   */
  private boolean followsBy(int index) {
    int i = index - 1;
    while (i > 0 && !tokens.is(i, ";") && !tokens.is(i, "BY") && !tokens.is(i, "DESC")) {
      i--;
    }
    return i > 0 && !tokens.is(i, ";");
  }

  private void refuseIfForbidden(int index, String word) {
    boolean isKeyword = tokens.kind(index + 1) != TokenKind.SYMBOL || tokens.is(index + 1, ";");
    boolean forbidden =
        (FORBIDDEN.contains(word) && isKeyword)
            || word.equals("KILL")
            || (word.equals("DESC") && !followsBy(index))
            || (word.equals("HANDLER") && !tokens.is(index + 1, "FOR"))
            || (word.equals("LOCK") && !tokens.is(index + 1, "IN"))
            || Words.NAMED_LOCKS.contains(tokens.function(index))
            || (tokens.isName(index) && isOutOfReach(tokens.name(index)));
    if (forbidden) {
      throw Errors.unsupported(
          "'" + tokens.text(Span.at(index)) + "' in a stored program",
          "One may only read and write plain tables.");
    }
    if (word.equals("CALL")) {
      TableName called = new Cursor(tokens, index + 1).tableName();
      NameGuard.check(called, catalog);
      NameGuard.checkUse(Set.of(called.name().toUpperCase(Locale.ROOT)), true, catalog);
    }
  }

  /** Home has all rows of a broadcast table, but a write there would reach no other copy. */
  private boolean isOutOfReach(String name) {
    return catalog.isBroadcast(name)
        ? tokens.any(this::startsAWrite)
        : catalog.isMapped(name) || catalog.listing(name) != null || catalog.isHidden(name);
  }

  /** A trigger's event is none, unless it is on the broadcast table itself. */
  private boolean startsAWrite(int index) {
    boolean event =
        tokens.is(1, "TRIGGER") && tokens.is(index + 1, "ON") && tokens.isName(index + 2);
    return Words.WRITES.contains(tokens.keyword(index))
        && (!event || catalog.isBroadcast(new Cursor(tokens, index + 2).tableName().name()));
  }
}
