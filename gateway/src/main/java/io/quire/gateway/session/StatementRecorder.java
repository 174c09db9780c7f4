package io.quire.gateway.session;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.statement.QueryStatement;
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

  private final User user;
  private final StatementMeters meters;
  private @Nullable SlowLog slowLog;
  private long started;
  private @Nullable Statement statement;
  private @Nullable Execution execution;
  private @Nullable Retry sink;

  StatementRecorder(User user, StatementMeters meters) {
    this.meters = meters;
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
    StatementMeters.Series series =
        meters.of(
            StatementMeters.Kind.of(statement == null ? Verb.OTHER : statement.verb()), strategy);
    series.time().record(nanos, TimeUnit.NANOSECONDS);
    if (failure != null) {
      series.errors().increment();
    }
    long rows = 0;
    if (sink != null && sink.hasColumns()) {
      rows = sink.rowsGiven();
      meters.rowsReturned.increment((double) rows);
    } else if (ok != null) {
      rows = ok.affectedRows();
      meters.rowsChanged.increment((double) rows);
    }
    if (statement != null && slowLog != null && slowLog.isSlow(nanos)) {
      slowLog.add(
          statement.text(),
          nanos,
          user,
          strategy,
          rows,
          failure instanceof SqlError error ? error.code() : 0,
          statement instanceof QueryStatement && execution != null ? execution.firstScan() : null);
    }
    // An idle client must not keep its last statement in memory.
    statement = null;
    execution = null;
    sink = null;
  }
}
