package io.quire.gateway.admin;

import io.quire.gateway.cluster.Member;
import io.quire.router.map.User;
import io.quire.router.session.Session;
import io.quire.router.slow.SlowLog;
import io.quire.router.upkeep.LiveCatalog;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Function;

/** The gateway, as its admin port sees it. Every method answers at once, on any thread. */
public interface Watched {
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
