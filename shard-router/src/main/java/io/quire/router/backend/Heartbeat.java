package io.quire.router.backend;

import io.netty.channel.ConnectTimeoutException;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.TextRow;
import io.vertx.core.Future;
import java.util.concurrent.TimeoutException;
import org.slf4j.event.Level;

/**
 * Asks one server a trivial question each second. A client's statement may rightly take hours, so
 * its silence proves nothing, and no socket says that a server has stalled or been cut off.
 */
final class Heartbeat {
  /**
   * Beats are counted and not timed, so that a gateway which was paused does not blame its servers.
   */
  private static final int BEATS_UNTIL_STALLED = 7;

  private static final int BEATS_UNTIL_SILENT = 3;
  private static final int BEATS_BETWEEN_RENEWALS = 5;

  /** A single one may be the gateway's own doing, as when it renews its connections. */
  private static final int REFUSALS_WORTH_TELLING = 2;

  private final Pool pool;
  private final ControlConnection control;
  private final ServerClock clock = new ServerClock();
  private boolean asking;
  private int missed;
  private int refusals;
  private boolean wasWritable;
  private int readOnlyBeats;

  Heartbeat(Pool pool, ControlConnection control) {
    this.pool = pool;
    this.control = control;
  }

  boolean isStalled() {
    return missed >= BEATS_UNTIL_STALLED;
  }

  boolean isSilent() {
    return missed >= BEATS_UNTIL_SILENT;
  }

  ServerClock clock() {
    return clock;
  }

  boolean isReadOnly() {
    return readOnlyBeats > 0;
  }

  void beat() {
    if (++missed == BEATS_UNTIL_STALLED) {
      tell(Level.WARN, "has stopped answering");
    }
    if (!asking) {
      asking = true;
      control.use(this::ask).onComplete(row -> answered(row.number(0) != 0), this::failed);
    }
  }

  private Future<TextRow> ask(Connection connection) {
    long askedAt = ServerClock.steady();
    return connection
        .ask(Pool.READ_ONLY_SQL + ", " + HomeClock.SQL)
        .map(rows -> rows.get(0))
        .onSuccess(row -> clock.heard(row.number(1), askedAt, ServerClock.steady()));
  }

  private void answered(boolean readOnly) {
    asking = false;
    if (isStalled() || refusals == REFUSALS_WORTH_TELLING) {
      tell(Level.INFO, "answers again");
    }
    missed = 0;
    refusals = 0;
    // After a failover the name soon leads to the new primary, but open connections never do.
    if (readOnly && wasWritable && readOnlyBeats % BEATS_BETWEEN_RENEWALS == 0) {
      if (readOnlyBeats == 0) {
        tell(Level.WARN, "has turned read-only. Connecting to it anew.");
        pool.warnOfFailover();
      }
      pool.renew();
    } else if (!readOnly && isReadOnly()) {
      tell(Level.INFO, "can be written again");
      pool.warnOfFailover();
      pool.renew();
    }
    readOnlyBeats = readOnly ? readOnlyBeats + 1 : 0;
    wasWritable |= !readOnly;
  }

  private void tell(Level level, String change) {
    pool.shared().healthLog().tell(level, pool.shards(), change);
  }

  /** A refusal is an answer too: clients then fail at once by themselves. */
  private void failed(Throwable cause) {
    asking = false;
    boolean unanswered =
        cause instanceof TimeoutException
            || cause instanceof ConnectTimeoutException
            || SqlError.is(cause, Errors.CONNECTION_LOST);
    if (!unanswered) {
      missed = 0;
      if (refusals < REFUSALS_WORTH_TELLING && ++refusals == REFUSALS_WORTH_TELLING) {
        tell(Level.WARN, "is out of reach: " + cause.getMessage());
      }
    }
  }
}
