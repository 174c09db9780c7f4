package io.quire.control.lease;

import io.quire.router.config.Database;
import io.quire.router.config.Timeouts;
import io.quire.router.jobs.Scheduler;
import io.quire.router.metadata.ServerSession;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.List;

/**
 * Keeps the lease going for one server's tables while home does not answer.
 *
 * <p>A change that misses this gateway first holds a {@link Fence} on that server for a whole term.
 * So checks that each end within the term of the last, and find none, prove that no such change has
 * begun. After a gap only home can tell.
 */
final class ShardLeaseProbe {

  private final Timeouts timeouts;
  private final LeaseTerm fromHome;
  private final LeaseTerm own;
  private final ServerSession session;
  private final String question;

  ShardLeaseProbe(
      Scheduler scheduler, List<Database> shards, LeaseTerm fromHome, Timeouts timeouts) {
    this.timeouts = timeouts;
    this.own = new LeaseTerm(timeouts.leaseTerm());
    this.fromHome = fromHome;
    this.session = new ServerSession(scheduler, shards.get(0));
    this.question = Fence.absenceSql(shards);
  }

  boolean vouches() {
    return own.lasts();
  }

  /** It takes no thread, so no number of silent servers can delay another's check. */
  Future<Void> check() {
    Duration onTime = timeouts.leaseTerm().minus(timeouts.leaseRenewal().multipliedBy(2));
    if (fromHome.lastsFor(onTime) || !isUnbroken()) {
      session.disconnect();
      return Future.succeededFuture();
    }
    long began = System.nanoTime();
    return session
        .ask(shard -> shard.ask(question, timeouts.leaseTerm().dividedBy(2)))
        .onSuccess(
            rows -> {
              if (rows.get(0).text(0).equals("1") && isUnbroken()) {
                own.renew(began);
              }
            })
        .mapEmpty();
  }

  private boolean isUnbroken() {
    return own.lasts() || fromHome.lasts();
  }
}
