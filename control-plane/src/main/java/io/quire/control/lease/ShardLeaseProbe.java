package io.quire.control.lease;

import io.quire.protocol.error.SqlError;
import io.quire.router.config.Database;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the lease going for one server's tables while home does not answer.
 *
 * <p>A change that misses this gateway first holds a {@link Fence} on that server for a whole term.
 * So looks that each end within the term of the last, and find none, prove that no such change has
 * begun. After a gap only home can tell.
 */
final class ShardLeaseProbe implements Runnable {
  private static final Logger LOG = LoggerFactory.getLogger(ShardLeaseProbe.class);
  private static final Duration ON_TIME = Lease.TERM.minus(Lease.RENEWAL.multipliedBy(2));
  private static final Duration PATIENCE = Lease.TERM.dividedBy(2);

  private final LeaseTerm fromHome;
  private final LeaseTerm own = new LeaseTerm();
  private final KeptConnection connection;
  private final String question;

  ShardLeaseProbe(Vertx vertx, List<Database> shards, LeaseTerm fromHome) {
    this.fromHome = fromHome;
    this.connection = new KeptConnection(vertx, shards.get(0));
    this.question = Fence.absenceSql(shards);
  }

  boolean vouches() {
    return own.lasts();
  }

  @Override
  public void run() {
    if (fromHome.lastsFor(ON_TIME) || !isUnbroken()) {
      connection.close();
      return;
    }
    long began = System.nanoTime();
    try {
      if (connection.use(shard -> shard.rows(question, PATIENCE)).get(0).text(0).equals("1")
          && isUnbroken()) {
        own.renew(began);
      }
    } catch (SqlError unreachable) {
      LOG.debug("A shard cannot stand in for home: {}", unreachable.getMessage());
    }
  }

  void close() {
    connection.close();
  }

  private boolean isUnbroken() {
    return own.lasts() || fromHome.lasts();
  }
}
