package io.quire.gateway.session;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.gateway.statement.SessionState;
import io.quire.gateway.statement.UserVariables;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.statement.NamedLockCalls;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.router.backend.Connection;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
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

  Future<?> update(Statement statement, boolean succeeded, Connection connection) {

    boolean locking = statement.facts().hasCall(Call::usesNamedLock);
    boolean dropping = statement.verb() == Verb.DROP && !temporaryTables.isEmpty();
    if (succeeded && statement instanceof DefinitionStatement definition) {
      noteTables(definition.ddl());
    }
    Future<?> checked = Future.succeededFuture();
    if (locking) {
      noteLocks(statement.text(), succeeded);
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

  private void noteTables(Ddl ddl) {
    if (ddl instanceof Ddl.CreateTable create && create.temporary()) {
      String name = create.table().name();
      untrackedTables |= !isAscii(name) || !track(temporaryTables, SqlBuilder.quoted(name));
    }
    untrackedTables |= !temporaryTables.isEmpty() && !ddl.newNames().isEmpty();
  }

  private void noteLocks(Tokens tokens, boolean succeeded) {
    NamedLockCalls calls = new NamedLockCalls(tokens);
    if (succeeded && calls.releasesAll()) {
      untrackedLocks = false;
    }
    for (NamedLockCalls.Name name : calls.taken()) {
      String constant = constant(tokens, name);
      untrackedLocks |= constant == null || !track(locks, constant);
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
            DictionaryQueries.isTemporary(connection, name)
                .otherwise(failure -> !SqlError.is(failure, SqlError.NO_SUCH_TABLE))
                .map(exists -> exists || temporaryTables.remove(name)));
  }

  private static boolean track(Set<String> names, String name) {
    return names.contains(name) || (names.size() < MOST_TRACKED && names.add(name));
  }

  /**
   * SQL that will mean the same name later, whatever is set meanwhile. User variables are collected
   * after this, so they still have the values that the statement began with.
   */
  private @Nullable String constant(Tokens tokens, NamedLockCalls.Name name) {
    String written = tokens.text(name.span());
    if (!isAscii(written)) {
      return null;
    }
    return switch (name.form()) {
      case CONSTANT -> written.contains("\\") ? null : written;
      case USER_VARIABLE ->
          tokens.facts().assigns()
              ? null
              : state.settings().variables().get(UserVariables.name(tokens, name.span()));
      case COMPUTED -> null;
    };
  }

  private static boolean isAscii(String text) {
    return US_ASCII.newEncoder().canEncode(text);
  }
}
