package io.quire.router.session;

import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.LiveCatalog;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.exec.Execution;
import io.quire.router.sql.Cursor;
import io.quire.router.sql.Span;
import io.quire.router.sql.Substitution;
import io.quire.router.sql.TableName;
import io.quire.router.sql.TokenKind;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import io.quire.router.txn.Transactions;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * Creating and calling triggers, routines and events in home. Their bodies run there with the
 * gateway's account and out of its sight, so they may do no more than read and write plain tables.
 */
final class StoredPrograms {
  private static final Set<String> KINDS = Words.of("TRIGGER FUNCTION PROCEDURE EVENT");
  private static final Set<String> FORBIDDEN =
      Words.of(
          "PREPARE EXECUTE GLOBAL PERSIST PERSIST_ONLY GRANT REVOKE KILL FLUSH RESET SHUTDOWN RESTART INSTALL UNINSTALL SHOW CREATE ALTER DROP"
              + " TRUNCATE RENAME ANALYZE OPTIMIZE REPAIR CHECK CHECKSUM LOAD UNLOCK COMMIT ROLLBACK START STOP CHANGE PURGE XA SAVEPOINT BINLOG"
              + " CLONE IMPORT CACHE DESCRIBE EXPLAIN SONAME HELP");
  private static final Set<String> BEFORE_A_STATEMENT = Words.of("BEGIN THEN ELSE DO LOOP REPEAT");
  private static final Set<String> WITH_THEIR_OWN_SET =
      Words.of("UPDATE INSERT REPLACE SIGNAL RESIGNAL");
  private static final int NEEDS_MULTIPLE_RESULTS = 1312;
  private static final int LATEST_DEFINER = 8;

  private final Tokens tokens;
  private final Execution execution;
  private final Catalog catalog;

  StoredPrograms(Tokens tokens, Execution execution) {
    this.tokens = tokens;
    this.execution = execution;
    this.catalog = execution.catalog();
  }

  /** Whatever a client creates belongs to the gateway's account, and never to a mightier one. */
  static Tokens withoutDefiner(Tokens tokens) {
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

  static boolean creates(Tokens tokens) {
    return tokens.is(0, "CREATE") && KINDS.contains(tokens.keyword(1));
  }

  Future<Ok> create(LiveCatalog live) {
    Cursor in = new Cursor(tokens, 2);
    in.accept("IF", "NOT", "EXISTS");
    NameGuard.check(in.tableName(), catalog);
    if (tokens.is(1, "TRIGGER")) {
      NameGuard.check(new Cursor(tokens, in.at() + 3).tableName(), catalog);
    }
    NameGuard.check(tokens, catalog);
    checkBody(in.at());
    Transactions transactions = execution.transactions();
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
  Future<Ok> call(Tokens resolved, RowSink sink) {
    TableName procedure = new Cursor(tokens, 1).tableName();
    NameGuard.check(procedure, catalog);
    NameGuard.checkUse(Set.of(procedure.name().toUpperCase(Locale.ROOT)), true, catalog);
    NameGuard.requireNoneSharded(NameGuard.check(tokens, catalog), catalog, "CALL");
    Transactions transactions = execution.transactions();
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
    Set<String> locals = new HashSet<>();
    boolean declaring = false;
    boolean setIsAClause = false;
    for (int i = from; i < tokens.size(); i++) {
      String word = tokens.keyword(i);
      refuseIfForbidden(i, word);
      declaring = word.equals("DECLARE") || (declaring && !tokens.is(i, ";"));
      if (tokens.isName(i) && (declaring || (tokens.is(from, "(") && i < tokens.after(from)))) {
        locals.add(tokens.name(i).toUpperCase(Locale.ROOT));
      }
      if (tokens.is(i, ";") || tokens.is(i - 1, "EACH") || BEFORE_A_STATEMENT.contains(word)) {
        setIsAClause = false;
      }
      setIsAClause |= WITH_THEIR_OWN_SET.contains(word) && !tokens.is(i + 1, "(");
      if (word.equals("SET")
          && !setIsAClause
          && !tokens.is(i + 1, "(")
          && !tokens.is(i - 1, "CHARACTER")
          && !tokens.is(i - 1, "CHAR")) {
        requireOwnTargets(i + 1, locals);
      }
    }
  }

  private void refuseIfForbidden(int index, String word) {
    boolean isKeyword = tokens.kind(index + 1) != TokenKind.SYMBOL || tokens.is(index + 1, ";");
    boolean forbidden =
        (FORBIDDEN.contains(word) && isKeyword)
            || (word.equals("HANDLER") && !tokens.is(index + 1, "FOR"))
            || (word.equals("LOCK") && !tokens.is(index + 1, "IN"))
            || Words.NAMED_LOCKS.contains(tokens.function(index))
            || (tokens.isName(index)
                && (catalog.isMapped(tokens.name(index)) || catalog.isHidden(tokens.name(index))));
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

  /** A system variable that a program set would stay behind in a connection that others share. */
  private void requireOwnTargets(int from, Set<String> locals) {
    int end = from;
    while (end < tokens.size() && !tokens.is(end, ";")) {
      end = tokens.after(end);
    }
    for (Span assignment : tokens.split(new Span(from, end))) {
      int target = assignment.from();
      String name = tokens.isName(target) ? tokens.name(target).toUpperCase(Locale.ROOT) : "";
      boolean assigns = tokens.is(target + 1, "=") || tokens.is(target + 1, ":=");
      if (tokens.kind(target) != TokenKind.USER_VARIABLE
          && !(name.equals("NEW") && tokens.is(target + 1, "."))
          && !(assigns && locals.contains(name))) {
        throw Errors.unsupported("setting a system variable in a stored program");
      }
    }
  }
}
