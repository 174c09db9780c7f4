package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.VariableNames;
import io.quire.protocol.sql.VariableUse;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.statement.FunctionCalls;
import io.quire.protocol.statement.NamedLockCalls;
import io.quire.protocol.statement.QualifiedColumn;
import io.quire.protocol.statement.Statement;
import io.quire.router.catalog.Catalog;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Writes into a statement what only the gateway knows of its client. A pooled connection would
 * answer for itself, or for whoever used it last.
 */
public final class SessionFunctions {
  private static final Set<String> USERS = Set.of("USER", "SESSION_USER", "SYSTEM_USER");
  private static final Set<String> OF_THE_LAST_STATEMENT = Set.of("FOUND_ROWS", "ROW_COUNT");
  private static final Set<String> OF_THE_CLIENT = Set.of("CONNECTION_ID", "IS_USED_LOCK");

  /** The gateway runs the parts of a statement on sharded tables with other values of these. */
  private static final Set<String> CHANGED_FOR_SHARDS = Set.of("sql_mode", "sql_select_limit");

  private SessionFunctions() {}

  /**
   * The gateway's own value for a server variable. With GTIDs on, mysqldump would lock the server.
   */
  static @Nullable String fixedVariable(String name) {
    return name.equals("gtid_mode") ? "OFF" : null;
  }

  public static Statement resolve(Statement statement, SessionState state, Catalog catalog) {
    Tokens tokens = statement.text();
    Map<Span, String> replacements = new HashMap<>();
    for (VariableUse use : tokens.facts().variables()) {
      if (use.system()) {
        String name = VariableNames.system(tokens, use.span());
        replace(
            replacements,
            use.span(),
            CHANGED_FOR_SHARDS.contains(name) && tokens.facts().mentions(catalog::isMapped)
                ? asSet(name, state)
                : variable(name, state));
      }
    }
    for (FunctionCalls.Niladic call : FunctionCalls.niladic(tokens)) {
      replace(replacements, call.span(), function(call.name(), state, catalog));
    }
    for (NamedLockCalls.Lookup lookup : new NamedLockCalls(tokens).lookups()) {
      replacements.put(lookup.function(), "CAST(CASE IS_USED_LOCK");
      replacements.put(lookup.closingBracket(), lockHolders(tokens.text(lookup.call()), state));
    }
    List<QualifiedColumn> qualified = QualifiedColumn.in(tokens);
    if (!qualified.isEmpty() && tokens.facts().mentions(catalog::isMapped)) {
      // The shards know a table only by its alias, which belongs to no database.
      qualified.stream()
          .filter(column -> catalog.isHome(column.database()))
          .forEach(column -> replacements.put(column.prefix(), ""));
    }
    return statement.rewritten(Substitution.apply(tokens, replacements));
  }

  private static void replace(Map<Span, String> replacements, Span span, @Nullable String value) {
    if (value != null) {
      replacements.put(span, value);
    }
  }

  /**
   * For the query of a view or of CREATE TABLE, where a value cannot stand in for a call: it would
   * be kept in the view, or change a column's type. Nor would a lock that a view takes be noticed.
   */
  static void refuseInDefinition(DefinitionStatement statement, Span query) {
    boolean table = statement.ddl() instanceof Ddl.CreateTable;
    Stream<Span> calls =
        statement.facts().callsIn(query).stream()
            .filter(
                call ->
                    OF_THE_LAST_STATEMENT.contains(call.name())
                        || (table
                            ? USERS.contains(call.name()) || OF_THE_CLIENT.contains(call.name())
                            : call.usesNamedLock()))
            .map(Call::nameSpan);
    // It needs no brackets.
    Stream<Span> currentUser =
        statement.facts().identifiers().stream()
            .map(Identifier::span)
            .filter(
                name ->
                    table
                        && query.contains(name)
                        && statement.text().text(name).equalsIgnoreCase("CURRENT_USER"));
    Optional<Span> first =
        Stream.concat(calls, currentUser).min(Comparator.comparingInt(Span::from));
    if (first.isPresent()) {
      throw Errors.unsupported(
          "'" + statement.text().text(first.get()) + "' in " + (table ? "CREATE TABLE" : "a view"),
          "Call it in a statement of its own.");
    }
  }

  private static @Nullable String function(String name, SessionState state, Catalog catalog) {
    ClientInfo client = state.client();
    return switch (name) {
      case "DATABASE", "SCHEMA" -> text(catalog.map().home().name());
      case "CURRENT_USER" -> text(client.user().name() + "@%");
      case "CONNECTION_ID" -> unsigned(client.id());
      case "LAST_INSERT_ID" -> unsigned(state.lastInsertId());
      case "FOUND_ROWS" -> " CAST(" + state.foundRows() + " AS SIGNED) ";
      case "ROW_COUNT" -> " CAST(" + state.rowCount() + " AS SIGNED) ";
      default -> USERS.contains(name) ? text(client.user().name() + "@" + client.host()) : null;
    };
  }

  private static @Nullable String asSet(String name, SessionState state) {
    String value = state.settings().variables().get(name);
    return value == null ? null : name.equals("sql_mode") ? text(value) : unsigned(value);
  }

  private static @Nullable String variable(String name, SessionState state) {
    return switch (name) {
      case "last_insert_id", "identity" -> unsigned(state.lastInsertId());
      case Staleness.NAME -> Staleness.sql(state.staleness());
      case "completion_type" -> state.chains() ? text("CHAIN") : null;
      case "pseudo_thread_id" -> unsigned(state.client().id());
      case "warning_count" -> unsigned(state.diagnostics().count());
      case "error_count" -> unsigned(state.diagnostics().errors().size());
      default -> {
        String fixed = fixedVariable(name.replaceFirst("^global\\.", ""));
        yield fixed == null ? null : text(fixed);
      }
    };
  }

  /**
   * Turns home's id of a lock's holder into its client's. Any other's gets one that no client has.
   */
  private static String lockHolders(String call, SessionState state) {
    StringBuilder cases = new StringBuilder(") WHEN CONNECTION_ID() THEN " + state.client().id());
    state
        .sessions()
        .pinned()
        .forEach(
            (thread, client) ->
                cases.append(" WHEN ").append(thread).append(" THEN ").append(client));
    return cases + " ELSE " + call + " + " + (1L << 32) + " END AS UNSIGNED)";
  }

  /**
   * VERSION() lends it the collation and coercibility of MySQL's own names. A literal's could
   * clash.
   */
  static String text(String value) {
    return " CONCAT(LEFT(VERSION(), 0), " + SqlBuilder.literal(value) + ") ";
  }

  /** A bare number would be a position in ORDER BY. */
  private static String unsigned(Object number) {
    return " CAST(" + number + " AS UNSIGNED) ";
  }
}
