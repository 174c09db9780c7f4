package io.quire.pager.listing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.control.tracker.HomeNames;
import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.VariableUse;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.engine.Execution;
import io.quire.router.engine.HomeQuery;
import io.quire.router.engine.SessionResources;
import io.quire.router.guard.NameGuard;
import io.quire.router.txn.Characteristics;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Settings;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Queries that the map holds. They pass the guards that a client's would, but have no client. */
public final class OwnQueries {
  private static final Set<String> OF_A_SESSION =
      Set.of(
          "DATABASE SCHEMA USER SESSION_USER SYSTEM_USER CURRENT_USER CONNECTION_ID LAST_INSERT_ID FOUND_ROWS ROW_COUNT"
              .split(" "));

  private static final SessionResources NONE =
      new SessionResources() {
        @Override
        public boolean mayBeTemporary(String table) {
          return false;
        }

        @Override
        public long connectionId() {
          return 0;
        }

        @Override
        public String lastInsertId() {
          return "0";
        }

        @Override
        public Future<?> collect(Statement statement, boolean succeeded, Connection connection) {
          return Future.succeededFuture();
        }

        @Override
        public Future<Ok> send(
            Tokens statement, Connection connection, Execution execution, RowSink sink) {
          return new HomeQuery(Statement.parse(statement)).send(connection, execution, sink);
        }
      };

  private OwnQueries() {}

  /** Refuses all but one query that only reads and depends on no session. */
  public static Tokens parse(String sql, ServerFacts facts) {
    String mode = requireNonNull(facts.defaults().get("sql_mode"));
    Tokens tokens =
        Lexer.lex(sql.getBytes(UTF_8), Dialect.of("utf8mb4", mode, facts.versionNumber()));
    if (Statement.parse(tokens).verb() != Verb.SELECT) {
      throw Errors.unsupported("any statement but SELECT in a listing");
    }
    List<String> refused = needingAClient(tokens);
    if (!refused.isEmpty()) {
      throw Errors.unsupported("'" + refused.get(0) + "' in a listing's query");
    }
    return tokens;
  }

  private static List<String> needingAClient(Tokens query) {
    StatementFacts facts = query.facts();
    List<String> found = new ArrayList<>();
    if (facts.hasInto()) {
      found.add("INTO");
    }
    if (facts.hasPlaceholder()) {
      found.add("?");
    }
    if (facts.isCompound()) {
      found.add(";");
    }
    Stream.of(
            facts.calls().stream()
                .filter(call -> OF_A_SESSION.contains(call.name()))
                .map(Call::nameSpan),
            facts.bareCalls().stream()
                .filter(call -> OF_A_SESSION.contains(call.name()))
                .map(Identifier::span),
            facts.variables().stream().filter(each -> !each.system()).map(VariableUse::span),
            query.queries().locks().stream().map(LockingClause::span))
        .flatMap(spans -> spans)
        .forEach(span -> found.add(query.text(span)));
    return found;
  }

  /** Checks what a query names, and gives its tables. */
  public static Future<List<TableName>> check(Tokens query, LiveCatalog live) {
    return HomeNames.catchUp(Statement.parse(query), live)
        .map(ignored -> NameGuard.check(query, live.current()));
  }

  /** With home's default settings, in Unicode and outside any transaction of the one given. */
  public static Execution execution(
      Context context, Catalog catalog, SessionTransaction transactions) {
    Variables usual = catalog.facts().defaults();
    String collation = requireNonNull(usual.get("collation_connection"));
    Variables variables =
        usual
            .with("character_set_client", "utf8mb4")
            .with("character_set_results", "utf8mb4")
            .with(
                "collation_connection",
                collation.startsWith("utf8mb4") ? collation : "utf8mb4_general_ci")
            .with(catalog.facts().isolationVariable(), Isolation.REPEATABLE_READ.variableValue());
    Settings settings =
        new Settings(variables, true, new Characteristics(Isolation.REPEATABLE_READ, false));
    return new Execution(context, catalog, transactions.apart(), NONE, settings);
  }
}
