package io.quire.gateway.statement;

import io.quire.control.ddl.DdlPrecheck;
import io.quire.control.ddl.DdlValidator;
import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ddl.AlterAction;
import io.quire.protocol.sql.ddl.TableElement;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.CheckNames;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.engine.Execution;
import io.quire.router.metadata.AdminConnection;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** What CREATE, ALTER, TRUNCATE and DROP on tables of the map have in common. */
record ShardedDdl(Tokens text, LiveCatalog live, Execution execution) {

  /** A statement that has been checked. Running it starts its job, after the implicit commit. */
  interface Checked {
    Future<Ok> run();
  }

  TableRule rule(TableName table) {
    TableRule rule = execution.catalog().rule(table.name());
    if (rule.method() == TableRule.Method.UNION) {
      throw Errors.readOnlyUnion(rule.name());
    }
    return rule;
  }

  /** Only an open transaction has anything to lose by a change that is refused later. */
  Future<Void> validateFirst(
      TableRule rule, DdlConnections connections, Function<DdlValidator, Future<Void>> change) {
    return execution.transactions().isOpen()
        ? connections.during(cancelled -> change.apply(live.validator(execution.catalog(), rule)))
        : Future.succeededFuture();
  }

  /** The replacements that turn the client's statement into one for a physical table. */
  static Map<Span, String> renaming(
      TableName logical, PhysicalTable physical, List<? extends AlterAction> parts) {
    Map<Span, String> replacements = new HashMap<>();
    replacements.put(
        logical.span(),
        SqlBuilder.quoted(physical.database().name()) + "." + SqlBuilder.quoted(physical.name()));
    // The name of a check is unique in its database.
    CheckNames names = new CheckNames(logical.name(), physical.name());
    for (AlterAction part : parts) {
      if (part instanceof TableElement.Check check && check.name() != null) {
        replacements.put(
            check.name().span(), SqlBuilder.quoted(names.physical(check.name().name())));
      }
    }
    return replacements;
  }

  /** MySQL's own wait for a table is a year, with all its other users queued behind. */
  DdlPrecheck precheck(boolean drops) {
    Variables variables = execution.settings().variables();
    String wait = variables.get("lock_wait_timeout");
    String checks = variables.get("foreign_key_checks");
    return new DdlPrecheck(
        drops,
        Math.min(
            AdminConnection.LOCK_WAIT_SECONDS,
            wait == null ? Long.MAX_VALUE : Long.parseLong(wait)),
        !"0".equals(checks) && !"OFF".equals(checks));
  }

  byte[] sql(Map<Span, String> replacements) {
    return new SqlBuilder(text).add(text.all(), replacements).build();
  }

  void warn(String level, int code, String message) {
    execution
        .diagnostics()
        .noteWarning(level, Integer.toString(code), message.getBytes(text.dialect().charset()));
  }
}
