package io.quire.gateway.console;

import io.quire.control.tracker.LiveCatalog;
import io.quire.gateway.cluster.Member;
import io.quire.gateway.session.Session;
import io.quire.router.config.User;
import io.quire.router.slowlog.SlowLog;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Function;

/** The gateway, as its admin port sees it. Every method answers at once, on any thread. */
public interface GatewayStatus {
  /** Where a gateway is in its life. */
  enum Phase {
    STARTING,
    SERVING,
    STOPPING
  }

  Phase phase();

  /** That of the newest map. */
  LiveCatalog catalog();

  SlowLog slowLog();

  List<Member> members();

  /** Runs work in a session of its own, on that session's event loop, and then ends the session. */
  <T> Future<T> inSession(User user, String host, Function<Session, Future<T>> work);
}
