package io.quire.gateway.statement;

import io.quire.control.ddl.DdlValidator;
import io.quire.control.inspect.Advice;
import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.Catalog;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.engine.Execution;
import io.quire.router.engine.LogicalNames;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Supplier;

/** The steps that all DDL on sharded tables has in common. */
record DdlSteps(Tokens tokens, LiveCatalog live, Execution execution) {
  private static final int LONGEST_WAIT_HOURS = 7;
  private static final int GENERAL_WARNING = 1105;

  TableRule rule(TableName table) {
    TableRule rule = execution.catalog().rule(table.name());
    if (rule.method() == TableRule.Method.UNION) {
      throw Errors.readOnlyUnion(rule.name());
    }
    return rule;
  }

  /** Only an open transaction has anything to lose by a change that is refused later. */
  Future<Void> validateFirst(TableRule rule, Function<DdlValidator, Future<Void>> change) {
    return execution.transactions().isOpen()
        ? change.apply(new DdlValidator(execution.context().owner(), execution.catalog(), rule))
        : Future.succeededFuture();
  }

  /**
   * Runs DDL outside the client's transaction, with the table's database as the default. A replica
   * with replicate-do-db or replicate-ignore-db judges DDL by that alone.
   */
  <T> Future<T> in(Database database, Settings settings, Function<Connection, Future<T>> work) {
    return execution
        .transactions()
        .aside(
            database.server(),
            settings,
            connection -> {
              if (database.equals(execution.catalog().map().home())) {
                return work.apply(connection);
              }
              // Nothing takes a default database away again.
              connection.retire();
              return connection
                  .require("USE " + SqlBuilder.quoted(database.name()))
                  .compose(ignored -> work.apply(connection));
            });
  }

  LogicalNames names(PhysicalTable physical, TableName logical) {
    return new LogicalNames(
        physical,
        execution.catalog().map().home().name(),
        logical.name(),
        tokens.dialect().charset());
  }

  /** From a worker thread, runs a step on the client's event loop and waits for it. */
  Ok await(Supplier<Future<Ok>> step) {
    Promise<Ok> result = Promise.promise();
    execution.context().runOnContext(ignored -> Steps.attempt(step).onComplete(result));
    try {
      // Vert.x would not let one of its own worker threads await a future.
      return result
          .future()
          .toCompletionStage()
          .toCompletableFuture()
          .get(LONGEST_WAIT_HOURS, TimeUnit.HOURS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof SqlError error ? error : new IllegalStateException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw Errors.interrupted();
    } catch (TimeoutException e) {
      throw Errors.busy("A server took over " + LONGEST_WAIT_HOURS + " hours for one table");
    }
  }

  void warn(String level, int code, String text) {
    execution
        .diagnostics()
        .noteWarning(level, Integer.toString(code), text.getBytes(tokens.dialect().charset()));
  }

  /** Gives the number of warnings. */
  int warnOfNewUniqueKeys(TableRule rule) {
    List<String> added = new ArrayList<>(looseKeys(live.current(), rule));
    added.removeAll(looseKeys(execution.catalog(), rule));
    added.forEach(text -> warn("Warning", GENERAL_WARNING, text));
    return added.size();
  }

  private static List<String> looseKeys(Catalog catalog, TableRule rule) {
    return catalog.tables().stream()
        .filter(table -> table.name().equals(rule.name()))
        .flatMap(table -> Advice.onUniqueKeys(table).stream())
        .toList();
  }
}
