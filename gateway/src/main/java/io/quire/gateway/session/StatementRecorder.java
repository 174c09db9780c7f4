package io.quire.gateway.session;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Metrics;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.wire.Ok;
import io.quire.router.config.User;
import io.quire.router.engine.Execution;
import io.quire.router.slowlog.SlowLog;
import io.vertx.core.Completable;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Takes a session's statements, one at a time, to the meters and the slow log. */
final class StatementRecorder implements Completable<Ok> {
  private static final Counter RETURNED =
      Counter.builder("quire.rows.returned")
          .description("Rows of results given to clients")
          .register(Metrics.globalRegistry);
  private static final Counter CHANGED =
      Counter.builder("quire.rows.changed")
          .description("Rows that clients were told their statements affected")
          .register(Metrics.globalRegistry);

  private final User user;
  private @Nullable SlowLog slowLog;
  private long started;
  private @Nullable Statement statement;
  private @Nullable Execution execution;
  private @Nullable Retry sink;

  StatementRecorder(User user) {
    this.user = user;
  }

  void start(SlowLog current) {
    slowLog = current;
    started = System.nanoTime();
  }

  /** A statement that cannot even be read never gets this far. */
  void attempting(Statement parsed, Execution attempt, Retry rows) {
    statement = parsed;
    execution = attempt;
    sink = rows;
  }

  @Override
  public void complete(@Nullable Ok ok, @Nullable Throwable failure) {
    long nanos = System.nanoTime() - started;
    String strategy = execution == null ? Execution.NO_STRATEGY : execution.strategy();
    StatementMeters meters =
        StatementMeters.of(
            StatementMeters.Kind.of(statement == null ? Verb.OTHER : statement.verb()), strategy);
    meters.time().record(nanos, TimeUnit.NANOSECONDS);
    if (failure != null) {
      meters.errors().increment();
    }
    long rows = 0;
    if (sink != null && sink.hasColumns()) {
      rows = sink.rowsGiven();
      RETURNED.increment((double) rows);
    } else if (ok != null) {
      rows = ok.affectedRows();
      CHANGED.increment((double) rows);
    }
    if (statement != null && slowLog != null && slowLog.isSlow(nanos)) {
      slowLog.add(
          statement.text(),
          nanos,
          user,
          strategy,
          rows,
          failure instanceof SqlError error ? error.code() : 0);
    }
    // An idle client must not keep its last statement in memory.
    statement = null;
    execution = null;
    sink = null;
  }
}
