package io.quire.control.tracker;

import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.JobThreads;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.ServerState;
import io.quire.router.metadata.TableCreateTimes;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices tables that were altered or swapped behind the gateway, and has them served as they now
 * are. It asks each server one question a round, on a thread for each, so that neither a dead
 * server nor a long change of the gateway's own holds it up.
 */
public final class SchemaPoller implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(SchemaPoller.class);
  private static final Duration ROUND = Duration.ofSeconds(2);

  private final Vertx vertx;
  private final ShardMap map;
  private final SchemaRefresher refresher;
  private volatile boolean closed;

  public SchemaPoller(Vertx vertx, ShardMap map, LiveCatalog live) {
    this.vertx = vertx;
    this.map = map;
    this.refresher = new SchemaRefresher(vertx, map, live);
    for (List<PhysicalTable> tables :
        map.tables().values().stream()
            .flatMap(rule -> rule.physical().stream())
            .distinct()
            .collect(Collectors.groupingBy(PhysicalTable::server))
            .values()) {
      new JobThreads("quire-schema-watch").newThread(new Rounds(tables)).start();
    }
  }

  @Override
  public void close() {
    closed = true;
  }

  /** The watch over one server's tables. */
  private final class Rounds implements Runnable {
    private final List<PhysicalTable> tables;

    /**
     * Empty at first, so that the first round sees what has changed since the gateway's schema
     * load.
     */
    private final Map<PhysicalTable, String> seen = new HashMap<>();

    private @Nullable AdminConnection connection;

    Rounds(List<PhysicalTable> tables) {
      this.tables = tables;
    }

    @Override
    public void run() {
      LockSupport.parkNanos(ROUND.toNanos());
      while (!closed) {
        try {
          look();
        } catch (RuntimeException failure) {
          LOG.debug("Could not look at the tables on {}", tables.get(0).server(), failure);
          disconnect();
        }
        LockSupport.parkNanos(ROUND.toNanos());
      }
      disconnect();
    }

    private void look() {
      TableCreateTimes createTimes =
          new Dictionary(connection())
              .createTimes(
                  tables.stream().map(PhysicalTable::database).toList(),
                  tables.stream().map(PhysicalTable::name).toList());
      Map<PhysicalTable, String> changed = new HashMap<>();
      for (PhysicalTable table : tables) {
        String now =
            createTimes.of(table.database(), table.name())
                + (createTimes.isRecent(table) ? " or later" : "");
        if (!now.equals(seen.get(table))) {
          changed.put(table, now);
        }
      }
      Set<PhysicalTable> unsettled = new HashSet<>();
      for (TableRule rule : map.tables().values()) {
        List<PhysicalTable> own = rule.physical().stream().filter(changed::containsKey).toList();
        if (!own.isEmpty() && !closed && !refresher.follow(rule, own)) {
          unsettled.addAll(own);
        }
      }
      changed.keySet().removeAll(unsettled);
      seen.putAll(changed);
    }

    private AdminConnection connection() {
      // A server that has turned read-only may have lost its address to another.
      if (connection != null && ServerState.isReadOnly(connection)) {
        disconnect();
      }
      if (connection == null) {
        connection = AdminConnection.open(vertx, tables.get(0).database());
      }
      return connection;
    }

    private void disconnect() {
      if (connection != null) {
        connection.close();
        connection = null;
      }
    }
  }
}
