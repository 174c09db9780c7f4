package io.quire.counter.verify;

import io.quire.counter.lookup.EntryTable;
import io.quire.counter.lookup.LookupFingerprint;
import io.quire.counter.lookup.Lookups;
import io.quire.counter.maintenance.Throttle;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TrustedLookups;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.ServerState;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Looks, round by round, whether one server's lookup indexes have seen every row, by the same signs
 * as {@link ServerWatch}. One that may not have is built again, if its triggers are in place.
 */
final class LookupWatch {
  private static final Logger LOG = LoggerFactory.getLogger(LookupWatch.class);
  private static final Throttle GENTLY = new Throttle(1);

  private final Scheduler scheduler;
  private final ShardMap map;
  private final List<Database> shards;
  private final Workers repairers;
  private final TruncateDetector detector;
  private final Map<List<String>, Watched> watched = new LinkedHashMap<>();
  private Future<?> repair = Future.succeededFuture();
  private boolean failing;

  /** One table's index in one database. */
  private static final class Watched {
    private final Database shard;

    /** As last served. One that no longer can be is still watched, for the sake of its writers. */
    private ShardedTable table;

    private EntryTable.Status status = EntryTable.Status.NONE;

    /** The incarnations during which a table's files were replaced, as by an import. */
    private final Set<String> replaced = new HashSet<>();

    /** How things stood before the last repair that ended. Another would end alike. */
    private volatile List<?> repairedAt = List.of();

    private boolean wasTrusted;

    Watched(Database shard, ShardedTable table) {
      this.shard = shard;
      this.table = table;
    }

    List<TableShard> parts() {
      return table.parts().stream().filter(part -> part.table().database().equals(shard)).toList();
    }

    /** Quire gives a table that it rebuilds itself a new incarnation, which is not suspect. */
    void update(EntryTable.Status now, Map<PhysicalTable, TruncateDetector.News> news) {
      for (TableShard part : parts()) {
        String before = status.incarnations().get(part.table().name());
        if (before != null && news.get(part.table()) == TruncateDetector.News.REBUILT) {
          replaced.add(before);
        }
      }
      replaced.retainAll(now.incarnations().values());
      status = now;
    }
  }

  LookupWatch(Scheduler scheduler, ShardMap map, List<Database> shards, Workers repairers) {
    this.scheduler = scheduler;
    this.map = map;
    this.shards = shards;
    this.repairers = repairers;
    this.detector = new TruncateDetector(scheduler, shards.get(0));
  }

  Future<Void> check(Catalog catalog, Workers workers) {
    return workers
        .run(detector, () -> round(catalog))
        .onSuccess(ignored -> failing = false)
        .onFailure(this::noteFailure);
  }

  private void noteFailure(Throwable failure) {
    if (!failing && !scheduler.isClosed()) {
      LOG.warn(
          "Cannot watch the lookup indexes on {}. If that lasts, each of its tables is asked. {}",
          shards.get(0).server(),
          failure.getMessage());
    }
    failing = true;
    detector.disconnect();
  }

  private void round(Catalog catalog) {
    follow(catalog);
    Map<PhysicalTable, Probe> probes = new LinkedHashMap<>();
    watched.values().stream()
        .flatMap(each -> each.parts().stream())
        .forEach(part -> probes.put(part.table(), Probe.of(part, catalog.facts().isMariaDb())));
    Map<Database, Map<String, TrustedLookups.Trusted>> trusted = new HashMap<>();
    if (!probes.isEmpty()) {
      Map<PhysicalTable, TruncateDetector.News> news = detector.turn(probes);
      // Records first: whatever then differs from a fingerprint has changed since that was taken.
      for (Watched each : watched.values()) {
        each.update(
            new EntryTable(detector.connection(), each.shard, each.table.name()).status(), news);
      }
      LookupFingerprint.Definitions definitions =
          LookupFingerprint.Definitions.read(
              detector.connection(),
              watched.values().stream().map(each -> each.table.name()).toList(),
              probes.keySet());
      for (Watched each : watched.values()) {
        TrustedLookups.Trusted found = judge(each, definitions);
        report(each, found != null);
        if (found != null) {
          trusted
              .computeIfAbsent(each.shard, shard -> new HashMap<>())
              .put(each.table.name(), found);
        } else if (mayRepair(each.table)) {
          repair(each, definitions);
        }
      }
    }
    shards.forEach(
        shard -> catalog.trustedLookups().publish(shard, trusted.getOrDefault(shard, Map.of())));
  }

  private void follow(Catalog catalog) {
    watched.values().removeIf(each -> !catalog.exists(each.table.name()));
    for (ShardedTable table : catalog.tables()) {
      if (!table.rule().lookup().isEmpty()) {
        table.parts().stream()
            .map(part -> part.table().database())
            .distinct()
            .filter(shards::contains)
            .forEach(shard -> follow(table, shard));
      }
    }
  }

  private void follow(ShardedTable table, Database shard) {
    Watched known =
        watched.computeIfAbsent(
            List.of(table.name(), shard.label()), key -> new Watched(shard, table));
    known.table = table;
  }

  private static TrustedLookups.@Nullable Trusted judge(
      Watched index, LookupFingerprint.Definitions definitions) {
    LookupLayout layout = LookupLayout.of(index.table.rule(), index.table.schema());
    String version = index.status.version();
    if (layout == null || version == null || !index.replaced.isEmpty()) {
      return null;
    }
    return index.parts().stream()
            .map(TableShard::table)
            .allMatch(
                table ->
                    definitions
                        .of(table, layout)
                        .equals(index.status.fingerprints().get(table.name())))
        ? new TrustedLookups.Trusted(layout, version)
        : null;
  }

  private boolean mayRepair(ShardedTable table) {
    return repair.isComplete() && !map.readOnly() && (table.change() == null || table.hasDrifted());
  }

  private void repair(Watched index, LookupFingerprint.Definitions definitions) {
    TableRule rule = index.table.rule();
    Set<String> replaced = Set.copyOf(index.replaced);
    List<?> state =
        List.of(
            index.parts().stream()
                .map(part -> definitions.stampOf(part.table(), rule.name()))
                .toList(),
            index.status.incarnations(),
            index.status.version() == null,
            replaced);
    if (state.equals(index.repairedAt) || ServerState.isReadOnly(detector.connection())) {
      return;
    }
    repair =
        repairers
            .run(
                () -> {
                  try (AdminConnections connections = new AdminConnections(scheduler.vertx())) {
                    if (new Lookups(map, LOG::debug, GENTLY)
                        .repair(rule, index.shard, replaced, connections)) {
                      index.repairedAt = state;
                    }
                  }
                })
            .onFailure(
                failure ->
                    LOG.debug(
                        "The lookup index of {} is left for another round: {}",
                        rule.name(),
                        failure.getMessage()));
  }

  /** An index without a version was taken away on purpose. */
  private static void report(Watched index, boolean trusted) {
    if (index.wasTrusted
        && !trusted
        && index.status.version() != null
        && index.table.change() == null) {
      LOG.warn(
          "The lookup index of {} in {} may have missed rows, so each table there is asked. Unless it is back shortly, run install.",
          index.table.name(),
          index.shard.label());
    } else if (trusted && !index.wasTrusted) {
      LOG.info("The lookup index of {} in {} is in use", index.table.name(), index.shard.label());
    }
    index.wasTrusted = trusted;
  }
}
