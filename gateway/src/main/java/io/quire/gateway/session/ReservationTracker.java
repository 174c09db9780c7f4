package io.quire.gateway.session;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.gateway.statement.SessionState;
import io.quire.gateway.statement.UserVariables;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.backend.Connection;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a connection to home with its client for as long as it holds named locks or temporary
 * tables of that client. MySQL cannot list either, so those that statements named are asked after.
 */
final class ReservationTracker {
  private static final int MOST_TRACKED = 1_000;

  private final SessionTransaction transactions;
  private final SessionState state;

  // Names as SQL. With any that cannot be tracked, the connection stays pinned.
  private final Set<String> locks = new LinkedHashSet<>();
  private final Set<String> temporaryTables = new LinkedHashSet<>();
  private boolean untrackedLocks;
  private boolean untrackedTables;

  ReservationTracker(SessionTransaction transactions, SessionState state) {
    this.state = state;
    this.transactions = transactions;
  }

  boolean mayBeTemporary(String table) {
    return untrackedTables
        || temporaryTables.stream().anyMatch(SqlBuilder.quoted(table)::equalsIgnoreCase);
  }

  Future<?> update(Tokens tokens, boolean succeeded, Connection connection) {
    boolean locking = tokens.any(i -> Words.NAMED_LOCKS.contains(tokens.function(i)));
    boolean dropping = tokens.is(0, "DROP") && !temporaryTables.isEmpty();
    if (succeeded) {
      noteTables(tokens);
    }
    Future<?> checked = Future.succeededFuture();
    if (locking) {
      noteLocks(tokens, succeeded);
      checked = forgetReleasedLocks(connection);
    } else if (dropping) {
      checked = forgetDroppedTables(connection);
    }
    return checked.andThen(
        ignored ->
            transactions.keep(
                connection,
                untrackedLocks
                    || untrackedTables
                    || !locks.isEmpty()
                    || !temporaryTables.isEmpty()));
  }

  private void noteTables(Tokens tokens) {
    Cursor in = new Cursor(tokens, 0);
    if (in.accept("CREATE", "TEMPORARY", "TABLE")) {
      in.accept("IF", "NOT", "EXISTS");
      String name = in.tableName().name();
      untrackedTables |= !isAscii(name) || !track(temporaryTables, SqlBuilder.quoted(name));
    }
    untrackedTables |= !temporaryTables.isEmpty() && tokens.any(i -> tokens.is(i, "RENAME"));
  }

  private void noteLocks(Tokens tokens, boolean succeeded) {
    if (succeeded && tokens.size() == 4 && tokens.function(1).equals("RELEASE_ALL_LOCKS")) {
      untrackedLocks = false;
    }
    for (int i = 0; i < tokens.size(); i++) {
      if (tokens.function(i).equals("GET_LOCK") && !tokens.inside(i + 1).isEmpty()) {
        Span name = tokens.split(tokens.inside(i + 1)).get(0);
        String constant = constant(tokens, name);
        untrackedLocks |= constant == null || !track(locks, constant);
      }
    }
  }

  private Future<?> forgetReleasedLocks(Connection connection) {
    return Steps.together(
        List.copyOf(locks),
        name ->
            connection
                .ask("SELECT IS_USED_LOCK(" + name + ") <=> CONNECTION_ID() LIMIT 1")
                .map(rows -> rows.get(0).number(0) == 1)
                // A name that MySQL refuses was never locked.
                .otherwise(failure -> !connection.isOpen())
                .map(held -> held || locks.remove(name)));
  }

  private Future<?> forgetDroppedTables(Connection connection) {
    return Steps.together(
        List.copyOf(temporaryTables),
        name ->
            connection
                .ask("SHOW CREATE TABLE " + name)
                .map(rows -> rows.get(0).text(1).startsWith("CREATE TEMPORARY"))
                .otherwise(failure -> !SqlError.is(failure, SqlError.NO_SUCH_TABLE))
                .map(exists -> exists || temporaryTables.remove(name)));
  }

  private static boolean track(Set<String> names, String name) {
    return names.contains(name) || (names.size() < MOST_TRACKED && names.add(name));
  }

  /**
   * User variables are collected after this, so they still have the values that the statement began
   * with.
   */
  private @Nullable String constant(Tokens tokens, Span span) {
    if (span.size() == 1
        && tokens.kind(span.from()) == TokenKind.USER_VARIABLE
        && !tokens.any(i -> tokens.is(i, ":="))
        && isAscii(tokens.text(span))) {
      return state.settings().variables().get(UserVariables.name(tokens, span.from()));
    }
    return isConstant(tokens, span) ? tokens.text(span) : null;
  }

  /** Whether the same text will mean the same name later, whatever is set meanwhile. */
  private static boolean isConstant(Tokens tokens, Span span) {
    return isAscii(tokens.text(span))
        && !tokens.text(span).contains("\\")
        && IntStream.range(span.from(), span.to())
            .allMatch(
                i ->
                    switch (tokens.kind(i)) {
                      case STRING, BINARY, NUMBER, SYMBOL -> true;
                      case WORD ->
                          tokens.is(i, "CONCAT")
                              || (tokens.keyword(i).startsWith("_")
                                  && tokens.kind(i + 1) == TokenKind.BINARY);
                      default -> false;
                    });
  }

  private static boolean isAscii(String text) {
    return US_ASCII.newEncoder().canEncode(text);
  }
}
