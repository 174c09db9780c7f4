package io.quire.gateway.server;

import io.quire.counter.CountRule;
import io.quire.counter.Counters;
import io.quire.counter.Folder;
import io.quire.pager.PageRule;
import io.quire.router.admin.AdminConnections;
import io.quire.router.admin.Duties;
import io.quire.router.catalog.LiveCatalog;
import io.quire.router.lease.Presence;
import io.quire.router.map.ShardMap;
import io.quire.router.plan.Planner;
import io.quire.router.session.Sessions;
import io.vertx.core.Vertx;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All that a gateway builds from one version of its map. A reload builds another beside it, and
 * closes this one when its last client has moved on. So nothing in here ever sees a map change.
 */
final class Generation implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Generation.class);

  private final Deque<Runnable> closers = new ArrayDeque<>();
  private final ShardMap map;
  private final LiveCatalog catalog;
  private final Planner planner;
  private final Sessions sessions;

  /** Blocks. A map that disagrees with the servers is refused. */
  Generation(Vertx vertx, ShardMap map, Presence presence, Duties duties) {
    this.map = map;
    try {
      catalog = new LiveCatalog(vertx, map, new Counters(map, LOG::debug), presence);
      closers.push(catalog::close);
      catalog
          .current()
          .homeObjects()
          .misled()
          .forEach(object -> LOG.warn("Home has {}; statements that use it are refused.", object));
      if (!map.readOnly()) {
        try (AdminConnections connections = new AdminConnections(vertx)) {
          catalog.current().tables().forEach(table -> Counters.distrustBroken(table, connections));
        }
        closers.push(new Folder(vertx, map, duties)::close);
      }
      planner = new Planner(List.of(new CountRule(), new PageRule()));
      sessions = new Sessions(List.of());
    } catch (RuntimeException failure) {
      close();
      throw failure;
    }
  }

  ShardMap map() {
    return map;
  }

  LiveCatalog catalog() {
    return catalog;
  }

  Planner planner() {
    return planner;
  }

  Sessions sessions() {
    return sessions;
  }

  @Override
  public synchronized void close() {
    while (!closers.isEmpty()) {
      closers.pop().run();
    }
  }
}
