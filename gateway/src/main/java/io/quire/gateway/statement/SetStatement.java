package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.statement.SetVariables;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.vertx.core.Future;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** SET. Home works the values out once, and they then follow the client to every connection. */
public final class SetStatement {
  /** These belong to one server connection or one statement, or reach beyond the database. */
  private static final Pattern UNFIT =
      Pattern.compile(
          "timestamp|insert_id|last_insert_id|identity|rand_seed.|pseudo_.*|gtid_.*|sql_log_bin|binlog_.*"
              + "|completion_type|resultset_metadata|(character_set|collation)_database|password|.*\\W.*"
              + "|sql_log_off|debug.*|innodb_tmpdir|innodb_ft_user_stopword_table|original_.*|immediate_server_version|require_row_format");

  private static final Map<String, String> SWITCHES =
      Map.of("0", "0", "OFF", "0", "FALSE", "0", "1", "1", "ON", "1", "TRUE", "1");
  private static final List<String> CHARSETS =
      List.of("character_set_client", "character_set_results", "collation_connection");

  private final SetVariables set;
  private final SessionState state;
  private final Execution execution;
  private final Set<String> names = new LinkedHashSet<>();

  public SetStatement(SetVariables set, SessionState state, Execution execution) {
    this.set = set;
    this.state = state;
    this.execution = execution;
  }

  public Future<Ok> run(TableSizes sizes) {

    set.items().forEach(this::noteTarget);
    String autocommit = plainAutocommit();
    if (autocommit != null) {
      boolean commits = autocommit.equals("1") && !state.settings().autocommit();
      state.adopt(state.settings().variables().with("autocommit", autocommit));
      return (commits ? execution.transactions().commit() : Future.succeededFuture())
          .map(Ok.NOTHING);
    }
    if (names.contains("autocommit") && execution.transactions().isOpen()) {
      throw Errors.unsupported(
          "this way of setting autocommit inside a transaction",
          "Send SET autocommit = 0 or 1 by itself.");
    }
    List<TableName> tables = InformationSchema.checkQuery(set.text(), execution.catalog());
    NameGuard.requireNoneSharded(tables, execution.catalog(), "SET");
    return InformationSchema.narrow(
            SessionFunctions.resolve(set, state, execution.catalog()), sizes, execution)
        .compose(narrowed -> send(new HomeStatement(narrowed, !tables.isEmpty())));
  }

  /** The new value, if this does nothing but turn autocommit on or off. */
  private @Nullable String plainAutocommit() {
    return set.items().size() == 1
            && set.items().get(0) instanceof SetVariables.SystemVariable only
            && only.name().equals("autocommit")
        ? SWITCHES.get(set.text().text(only.value()).toUpperCase(Locale.ROOT))
        : null;
  }

  private Future<Ok> send(HomeStatement statement) {
    return statement.withConnection(
        execution,
        connection ->
            statement
                .send(connection, execution, RowSink.DISCARD)
                .onFailure(ignored -> undo(connection))
                .compose(ok -> readBack(connection).map(ok)));
  }

  /**
   * A SET that fails may have made its first assignments, and the client is to have none of them.
   */
  private void undo(Connection connection) {
    for (String name : names) {
      if (state.settings().variables().get(name) == null) {
        // It may be no variable at all, so it cannot be set back.
        connection.retire();
      } else {
        connection.forget(name);
      }
    }
  }

  private void noteTarget(SetVariables.Item item) {
    if (item instanceof SetVariables.CharacterSet) {
      names.addAll(CHARSETS);
    } else if (item instanceof SetVariables.SystemVariable variable) {
      String name = variable.name();
      if (UNFIT.matcher(name).matches() || variable.nextTransactionOnly()) {
        throw Errors.unsupported("setting " + set.text().text(variable.target()));
      }
      names.add(name.replaceFirst("^character_set_(connection|server)$", "collation_$1"));
      if (name.equals("max_join_size")) {
        names.add("sql_big_selects");
      }
    }
  }

  private Future<?> readBack(Connection connection) {
    if (names.isEmpty()) {
      return Future.succeededFuture();
    }
    names.forEach(connection::forget);
    // As binary, so that a new character_set_results cannot change the bytes.
    String sql =
        names.stream()
            .map(name -> "CAST(@@session." + name + " AS BINARY)")
            .collect(Collectors.joining(", ", "SELECT ", " LIMIT 1"));
    return connection
        .ask(sql)
        .map(
            rows -> {
              Variables variables = state.settings().variables();
              int column = 0;
              for (String name : names) {
                String value =
                    Objects.requireNonNullElse(rows.get(0).textOrNull(column++), Variables.NULL);
                variables =
                    variables.with(name, SWITCHES.getOrDefault(isFlag(name) ? value : "", value));
              }
              state.adopt(variables);
              return rows;
            });
  }

  /** MariaDB shows these as ON and OFF. */
  private static boolean isFlag(String name) {
    return name.equals("autocommit")
        || name.endsWith("_read_only")
        || name.equals("sql_auto_is_null");
  }
}
