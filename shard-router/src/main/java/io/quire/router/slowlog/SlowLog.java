package io.quire.router.slowlog;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.quire.protocol.sql.Redacted;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Administration;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.config.ShardMap;
import io.quire.router.config.User;
import io.quire.router.engine.Execution;
import io.quire.router.engine.OwnStatement;
import io.quire.router.engine.Scan;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes slow statements to a store and to the log, and answers SHOW QUIRE SLOW. */
public final class SlowLog implements OwnStatement {
  private static final Logger LOG = LoggerFactory.getLogger(SlowLog.class);
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss.SSS").withZone(ZoneOffset.UTC);

  /** When a server stalls, every statement is slow. */
  private static final int MOST_LINES_A_SECOND = 5;

  /**
   * What outlasts a reload of the map.
   *
   * @param address where the gateway's clients connect
   */
  public record Origin(LocalSlowStore store, Supplier<String> address, Counter slow) {
    public Origin(Supplier<String> address, MeterRegistry registry) {
      this(
          new LocalSlowStore(),
          address,
          Counter.builder("quire.statement.slow")
              .description("Statements that took slow_millis or longer")
              .register(registry));
    }

    /** The slow statements since the start. */
    public long count() {
      return (long) slow.count();
    }
  }

  private final long thresholdNanos;
  private final Origin origin;
  private final SlowStore store;
  private final BiConsumer<SlowStatement, Scan> queries;
  private long second;
  private int lines;
  private long leftOut;

  /** {@code queries} is told of each slow query of a sharded table. */
  public SlowLog(
      ShardMap map, Origin origin, SlowStore store, BiConsumer<SlowStatement, Scan> queries) {
    this.queries = queries;
    this.thresholdNanos = TimeUnit.MILLISECONDS.toNanos(map.admin().slowMillis());
    this.origin = origin;
    this.store = store;
  }

  public boolean isSlow(long nanos) {
    return nanos >= thresholdNanos;
  }

  /** {@code scan} is what a query has read first, if anything. */
  public void add(
      Tokens tokens,
      long nanos,
      User user,
      String strategy,
      long rows,
      int error,
      @Nullable Scan scan) {
    SlowStatement entry =
        new SlowStatement(
            Instant.now(),
            TimeUnit.NANOSECONDS.toMillis(nanos),
            origin.address().get(),
            user.name(),
            strategy,
            rows,
            error,
            Redacted.text(tokens));
    origin.slow().increment();
    store.add(entry);
    log(entry);
    if (scan != null) {
      queries.accept(entry, scan);
    }
  }

  /** The user's own, newest first. The future may complete on any thread. */
  public Future<List<SlowStatement>> latest(User user) {
    return store
        .latest()
        .map(all -> all.stream().filter(each -> each.user().equals(user.name())).toList());
  }

  @Override
  public @Nullable Future<Ok> run(
      Statement statement, User user, Execution execution, RowSink sink) {
    if (!(statement instanceof Administration.ShowQuireSlow)) {
      return null;
    }
    Promise<List<SlowStatement>> entries = Promise.promise();
    latest(user)
        .onComplete(found -> execution.context().runOnContext(ignored -> entries.handle(found)));
    return entries.future().map(found -> show(found, sink));
  }

  private static Ok show(List<SlowStatement> entries, RowSink sink) {
    sink.columns(
        List.of(
            ColumnDefinition.text("Ended_utc"),
            ColumnDefinition.count("Millis"),
            ColumnDefinition.text("Gateway"),
            ColumnDefinition.text("User"),
            ColumnDefinition.text("Strategy"),
            ColumnDefinition.count("Rows"),
            ColumnDefinition.count("Error"),
            ColumnDefinition.text("Statement")));
    for (SlowStatement each : entries) {
      sink.row(
          TextRow.encode(
              List.of(
                  TIME.format(each.ended()),
                  each.millis(),
                  each.gateway(),
                  each.user(),
                  each.strategy(),
                  each.rows(),
                  each.error(),
                  each.text())));
    }
    return Ok.NOTHING;
  }

  private synchronized void log(SlowStatement entry) {
    if (entry.ended().getEpochSecond() != second) {
      second = entry.ended().getEpochSecond();
      lines = 0;
    }
    if (++lines > MOST_LINES_A_SECOND) {
      leftOut++;
      return;
    }
    LOG.info(
        "Slow statement{}: {} ms, user {}, {}, {}: {}",
        leftOut == 0 ? "" : " (after " + leftOut + " not logged)",
        entry.millis(),
        entry.user(),
        entry.strategy(),
        entry.error() == 0 ? entry.rows() + " rows" : "error " + entry.error(),
        entry.text());
    leftOut = 0;
  }
}
