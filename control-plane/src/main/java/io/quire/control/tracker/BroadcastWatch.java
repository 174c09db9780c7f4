package io.quire.control.tracker;

import io.quire.control.inspect.BroadcastCopyCheck;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableRegistry;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Scheduler;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.ServerSession;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices a direct write to one copy of a broadcast table, and takes the table out of service until
 * its copies are alike again. Copies are compared only when a server says that one was written.
 */
public final class BroadcastWatch {
  private static final Logger LOG = LoggerFactory.getLogger(BroadcastWatch.class);

  /** A table is left alone for so many times as long as its last comparison took. */
  private static final int PAUSE_FACTOR = 20;

  /** Servers forget the time of a write when they restart, or evict the table from their cache. */
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(10);

  /** Writers queue behind a comparison that waits for a lock, so it gives up soon. */
  private static final String SHORT_WAITS =
      "SET innodb_lock_wait_timeout = 1, lock_wait_timeout = 1";

  /** The copies' last writes as of a comparison, and when the next may and must come. */
  private record Comparison(List<Dictionary.LastWrite> writes, long notBefore, long notAfter) {}

  private final Vertx vertx;
  private final ShardMap map;
  private final LiveCatalog live;
  private final List<TableRule> rules;
  private final Map<Server, List<PhysicalTable>> copies;
  private final Map<Server, ServerSession> sessions = new HashMap<>();
  private final Map<String, Comparison> latest = new HashMap<>();

  private BroadcastWatch(
      Scheduler scheduler, ShardMap map, LiveCatalog live, List<TableRule> rules) {
    this.vertx = scheduler.vertx();
    this.map = map;
    this.live = live;
    this.rules = rules;
    this.copies =
        rules.stream()
            .flatMap(rule -> rule.physical().stream())
            .collect(Collectors.groupingBy(PhysicalTable::server));
    copies.forEach(
        (server, tables) ->
            sessions.put(
                server,
                new ServerSession(
                    scheduler, tables.get(0).database(), Dictionary.FRESH_STATISTICS)));
  }

  /** It ends with the scheduler. */
  public static void start(Scheduler scheduler, ShardMap map, LiveCatalog live) {
    List<TableRule> rules = map.tables().values().stream().filter(TableRule::isBroadcast).toList();
    if (!rules.isEmpty()) {
      BroadcastWatch watch = new BroadcastWatch(scheduler, map, live, rules);
      scheduler.blockingJob("broadcast watch", watch::round).every(map.timeouts().schemaPoll());
    }
  }

  /** While a server is away its copy answers no query, so the round may fail with it. */
  private boolean round() {
    Map<PhysicalTable, Dictionary.LastWrite> writes = new HashMap<>();
    sessions.forEach(
        (server, session) ->
            writes.putAll(
                session.use(
                    connection ->
                        new Dictionary(connection)
                            .lastWrites(copies.getOrDefault(server, List.of())))));
    for (TableRule rule : rules) {
      List<Dictionary.LastWrite> own = new ArrayList<>();
      rule.physical().forEach(copy -> own.add(writes.get(copy)));
      if (isDue(latest.get(rule.name()), own)) {
        long began = System.nanoTime();
        boolean settled = compare(rule);
        long now = System.nanoTime();
        latest.put(
            rule.name(),
            new Comparison(
                settled ? own : List.of(),
                now + Math.min((now - began) * PAUSE_FACTOR, LONGEST_PAUSE.toNanos()),
                now + LONGEST_PAUSE.toNanos()));
      }
    }
    return true;
  }

  private static boolean isDue(@Nullable Comparison last, List<Dictionary.LastWrite> writes) {
    if (last == null) {
      return true;
    }
    long now = System.nanoTime();
    boolean written =
        !writes.equals(last.writes) || last.writes.stream().anyMatch(Dictionary.LastWrite::recent);
    return now - (written ? last.notBefore : last.notAfter) >= 0;
  }

  /** Says whether the catalog is now right about the table. */
  private boolean compare(TableRule rule) {
    Catalog catalog = live.current();
    ShardedTable table = catalog.find(rule);
    SchemaRefresher refresher = new SchemaRefresher(vertx, map, live);
    if (table == null || catalog.isWithheld(rule) || table.change() != null) {
      return refresher.follow(rule, rule.physical());
    }
    try (AdminConnections connections = new AdminConnections(vertx)) {
      rule.physical().forEach(copy -> connections.to(copy.database()).execute(SHORT_WAITS));
      AdminConnection home = connections.to(map.home());
      TableRegistry registry = new TableRegistry(home);
      BroadcastCopyCheck check = new BroadcastCopyCheck(table, connections);
      return check.differing(registry.read().containsKey(rule.name()) ? registry : null) == null
          || refresher.reload(rule, catalog, connections);
    } catch (SqlError failure) {
      LOG.debug("Could not compare the copies of {}", rule.name(), failure);
      return false;
    }
  }
}
