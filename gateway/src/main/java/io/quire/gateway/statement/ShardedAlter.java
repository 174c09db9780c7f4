package io.quire.gateway.statement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import io.quire.control.ddl.Alteration;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.ddl.AlterAction;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.CheckNames;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.engine.LogicalNames;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.NamedLock;
import io.vertx.core.Future;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sends a client's ALTER to each table that its job names, and adds up their replies. */
final class ShardedAlter implements Alteration.Sender {
  /** Its text has one character for each byte. */
  private record Warning(String level, String code, String text) {}

  private final Ddl.AlterTable alter;
  private final ShardedDdl ddl;
  private final Execution execution;
  private final TableRule rule;
  private final DdlConnections connections;

  /** A set, since each table repeats those that are about the statement. */
  private final Set<Warning> warnings = new LinkedHashSet<>();

  private long affected;

  ShardedAlter(Ddl.AlterTable alter, ShardedDdl ddl) {
    this.alter = alter;
    this.ddl = ddl;
    this.execution = ddl.execution();
    this.rule = ddl.rule(alter.table());
    this.connections = new DdlConnections(execution);
  }

  Future<ShardedDdl.Checked> check() {
    if (AlterRules.isIdle(alter)) {
      // Dumps send this while they hold a lock on the stub, so it must not go near a server.
      String name = execution.catalog().table(rule.name()).name();
      return Future.succeededFuture(
          () -> {
            ddl.warn(
                "Note", 1031, "Table storage engine for '" + name + "' doesn't have this option");
            return Future.succeededFuture(Ok.withWarnings(1));
          });
    }
    Alteration alteration = AlterRules.alteration(ddl.text(), alter);
    execution.stopClock();
    ShardedDdl.Checked checked =
        () ->
            connections
                .during(cancelled -> ddl.live().ddl().alter(rule, alteration, this, cancelled))
                .map(ignored -> reply());
    return ddl.validateFirst(rule, connections, validator -> validator.alter(alteration, this))
        .map(checked);
  }

  @Override
  public void send(Alteration.Target target) {
    NamedLock lock = Alteration.lockOf(target.table());
    byte[] sql = sqlFor(target);
    connections.run(
        target.table(),
        alter.table(),
        variables(target),
        connection ->
            connection
                .require("DO " + lock.acquireSql(AdminConnection.LOCK_WAIT_SECONDS))
                .compose(ignored -> connection.query(sql, RowSink.DISCARD))
                .compose(
                    ok ->
                        countsForReply(target)
                            ? note(ok, connection, target.table())
                            : Future.succeededFuture(ok))
                .eventually(() -> connection.require("DO " + lock.releaseSql())));
  }

  @Override
  public void resync(ShardedTable table) {
    connections.resync(table);
  }

  @Override
  public @Nullable String variable(String name) {
    return execution.settings().variables().get(name);
  }

  private byte[] sqlFor(Alteration.Target target) {
    if (target.role() == Alteration.Role.STUB) {
      return ddl.sql(ShardedDdl.renaming(alter.table(), target.table(), List.of()));
    }
    Map<Span, String> replacements =
        ShardedDdl.renaming(alter.table(), target.table(), alter.actions());
    for (AlterAction.ChangeConstraint change : alter.actions(AlterAction.ChangeConstraint.class)) {
      replacements.put(
          change.name().span(),
          SqlBuilder.quoted(existingConstraint(change.name().name(), target)));
    }
    return ddl.sql(replacements);
  }

  /** A name that is no check's may be a unique key's. */
  private String existingConstraint(String name, Alteration.Target target) {
    CheckNames names = new CheckNames(alter.table().name(), target.table().name());
    return Stream.of(names.physical(name), name + "_" + names.physicalTable())
        .filter(own -> target.checks().stream().anyMatch(own::equalsIgnoreCase))
        .findFirst()
        .orElse(name);
  }

  /** Home's copy answers for a broadcast table. */
  private boolean countsForReply(Alteration.Target target) {
    return target.role() == Alteration.Role.PHYSICAL
        && (!rule.isBroadcast() || target.table().equals(rule.physical().get(0)));
  }

  /** MySQL's own wait for a table is a year, with all its other users queued behind. */
  private Variables variables(Alteration.Target target) {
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
    return variables;
  }

  private Future<Ok> note(Ok ok, Connection connection, PhysicalTable table) {
    affected += ok.affectedRows();
    LogicalNames names = connections.names(table, alter.table());
    Future<List<TextRow>> raised =
        ok.warnings() == 0 ? Future.succeededFuture(List.of()) : connection.ask("SHOW WARNINGS");
    return raised.map(
        rows -> {
          for (TextRow row : rows) {
            String text = names.apply(new String(requireNonNull(row.bytes(2)), ISO_8859_1));
            if (warnings.size() < Diagnostics.MOST_KEPT) {
              warnings.add(new Warning(row.text(0), row.text(1), text));
            }
          }
          return ok;
        });
  }

  private Ok reply() {
    warnings.forEach(
        each ->
            execution
                .diagnostics()
                .noteWarning(each.level, each.code, each.text.getBytes(ISO_8859_1)));
    int count = warnings.size();
    return new Ok(
        affected, 0, 0, count, "Records: " + affected + "  Duplicates: 0  Warnings: " + count);
  }
}
