package io.quire.gateway.statement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import io.quire.control.ddl.Alteration;
import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.broadcast.BroadcastResync;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.TableRule;
import io.quire.router.engine.Execution;
import io.quire.router.engine.LogicalNames;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.txn.Settings;
import io.vertx.core.Future;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/** Sends a client's alteration to the tables that the catalog names, and adds up their replies. */
final class ShardedAlter implements Alteration.Sender {
  private static final int MOST_WARNINGS = 1024;

  /** Its text has one character for each byte. */
  private record Warning(String level, String code, String text) {}

  private final ParsedAlter statement;
  private final LiveCatalog live;
  private final Execution execution;
  private final DdlSteps steps;

  /** A set, since each table repeats those that are about the statement. */
  private final Set<Warning> warnings = new LinkedHashSet<>();

  private long affected;

  ShardedAlter(ParsedAlter statement, LiveCatalog live, Execution execution) {
    this.statement = statement;
    this.live = live;
    this.execution = execution;
    this.steps = new DdlSteps(statement.tokens(), live, execution);
  }

  /** Checks the statement, and gives the change to run once the client has committed. */
  Future<Supplier<Future<Ok>>> prepare() {
    TableRule rule = steps.rule(statement.table());
    if (statement.isIdle()) {
      // Dumps send this while they hold a lock on the stub, so it must not go near a server.
      String name = execution.catalog().table(rule.name()).name();
      return Future.succeededFuture(
          () -> {
            steps.warn(
                "Note", 1031, "Table storage engine for '" + name + "' doesn't have this option");
            return Future.succeededFuture(Ok.withWarnings(1));
          });
    }
    Alteration alteration = statement.alteration();
    execution.stopClock();
    Supplier<Future<Ok>> change =
        () -> live.alter(rule, alteration, this).map(ignored -> reply(rule));
    return steps.validateFirst(rule, validator -> validator.alter(alteration, this)).map(change);
  }

  @Override
  public void send(Alteration.Target target) {
    steps.await(() -> alter(target));
  }

  @Override
  public void level(ShardedTable table) {
    steps.await(() -> new BroadcastResync(table).runAlone(execution).map(Ok.NOTHING));
  }

  /** Home's copy answers for a broadcast table. */
  private boolean countsForReply(Alteration.Target target) {
    TableRule rule = steps.rule(statement.table());
    return target.role() == Alteration.Role.PHYSICAL
        && (!rule.isBroadcast() || target.table().equals(rule.physical().get(0)));
  }

  private Future<Ok> alter(Alteration.Target target) {
    LogicalNames names = steps.names(target.table(), statement.table());
    String lock = Alteration.lockName(target.table());
    return steps
        .in(
            target.table().database(),
            settings(target),
            connection ->
                connection
                    .require("DO GET_LOCK(" + lock + ", " + AdminConnection.LOCK_WAIT_SECONDS + ")")
                    .compose(ignored -> connection.query(statement.sqlFor(target), RowSink.DISCARD))
                    .compose(
                        ok ->
                            countsForReply(target)
                                ? note(ok, connection, names)
                                : Future.succeededFuture(ok))
                    .eventually(() -> connection.require("DO RELEASE_LOCK(" + lock + ")")))
        .recover(failure -> Future.failedFuture(LogicalNames.reworded(failure, names)));
  }

  /** MySQL's own wait for a table is a year, with all its other users queued behind. */
  private Settings settings(Alteration.Target target) {
    Variables variables = execution.settings().variables();
    if (variables.get("lock_wait_timeout") == null) {
      variables =
          variables.with("lock_wait_timeout", Integer.toString(AdminConnection.LOCK_WAIT_SECONDS));
    }
    if (target.strict()) {
      String mode = requireNonNull(variables.get("sql_mode"));
      variables =
          variables.with("sql_mode", mode + (mode.isEmpty() ? "" : ",") + "STRICT_ALL_TABLES");
    }
    return execution.settings().with(variables);
  }

  private Future<Ok> note(Ok ok, Connection connection, LogicalNames names) {
    affected += ok.affectedRows();
    Future<List<TextRow>> raised =
        ok.warnings() == 0 ? Future.succeededFuture(List.of()) : connection.ask("SHOW WARNINGS");
    return raised.map(
        rows -> {
          for (TextRow row : rows) {
            String text = names.apply(new String(requireNonNull(row.bytes(2)), ISO_8859_1));
            if (warnings.size() < MOST_WARNINGS) {
              warnings.add(new Warning(row.text(0), row.text(1), text));
            }
          }
          return ok;
        });
  }

  private Ok reply(TableRule rule) {
    warnings.forEach(
        each ->
            execution
                .diagnostics()
                .noteWarning(each.level, each.code, each.text.getBytes(ISO_8859_1)));
    int count = warnings.size() + steps.warnOfNewUniqueKeys(rule);
    return new Ok(
        affected, 0, 0, count, "Records: " + affected + "  Duplicates: 0  Warnings: " + count);
  }
}
