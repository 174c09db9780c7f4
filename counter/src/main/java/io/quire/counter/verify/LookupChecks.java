package io.quire.counter.verify;

import static java.util.Objects.requireNonNull;

import io.quire.counter.lookup.EntryAudit;
import io.quire.counter.lookup.EntryTable;
import io.quire.counter.lookup.LookupFingerprint;
import io.quire.counter.lookup.Lookups;
import io.quire.counter.maintenance.Throttle;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TrustedLookups;
import io.quire.router.catalog.Verdicts;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.ServerState;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finds out whether one server's lookup indexes have seen every row. One that may not have is built
 * again, if its triggers are in place.
 */
final class LookupChecks implements ServerWatch.Checks {
  private static final Logger LOG = LoggerFactory.getLogger(LookupChecks.class);
  private static final Throttle GENTLY = new Throttle(1);

  private final Vertx vertx;
  private final ShardMap map;
  private final List<Database> shards;
  private final Verifier verifier;
  private final Workers repairers;
  private final Map<List<String>, Watched> watched = new LinkedHashMap<>();
  private Future<?> repair = Future.succeededFuture();

  /** One table's index in one database. */
  private static final class Watched {
    private final Database shard;

    /** As last served. One that no longer can be is still watched, for the sake of its writers. */
    private ShardedTable table;

    private EntryTable.Status status = EntryTable.Status.NONE;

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

    List<PhysicalTable> tables() {
      return parts().stream().map(TableShard::table).toList();
    }

    @Nullable LookupLayout layout() {
      return LookupLayout.of(table.rule(), table.schema());
    }
  }

  LookupChecks(
      Vertx vertx, ShardMap map, List<Database> shards, Verifier verifier, Workers repairers) {
    this.vertx = vertx;
    this.map = map;
    this.shards = shards;
    this.verifier = verifier;
    this.repairers = repairers;
  }

  @Override
  public String subject() {
    return "lookup indexes";
  }

  @Override
  public Verdicts verdicts(Catalog catalog) {
    return catalog.trustedLookups().verdicts();
  }

  @Override
  public void run(Catalog catalog, ServerWatch.Round round) {
    Map<PhysicalTable, Verifier.Kept> kept = new HashMap<>();
    for (Watched index : watched.values()) {
      index.status = new EntryTable(round.server(), index.shard, index.table.name()).status();
      addKept(index, kept);
    }
    Map<PhysicalTable, Verifier.Finding> findings =
        verifier.verify(round, kept, some -> redefinedAmong(some, round.server()));
    Map<PhysicalTable, Verdicts.Verdict> verdicts = new HashMap<>();
    Map<Database, Map<String, TrustedLookups.Trusted>> trusted = new HashMap<>();
    List<Watched> unused = new ArrayList<>();
    for (Watched index : watched.values()) {
      TrustedLookups.Trusted found = judge(index, findings);
      report(index, found != null);
      if (found == null) {
        unused.add(index);
      } else {
        trusted
            .computeIfAbsent(index.shard, shard -> new HashMap<>())
            .put(index.table.name(), found);
        for (PhysicalTable table : index.tables()) {
          long checkedAt = requireNonNull(findings.get(table)).checkedAt();
          verdicts.put(
              table, new Verdicts.Verdict(found.version(), true, checkedAt, List.of(table)));
        }
      }
    }
    verdicts(catalog).publish(shards.get(0).server(), verdicts);
    shards.forEach(
        shard -> catalog.trustedLookups().publish(shard, trusted.getOrDefault(shard, Map.of())));
    for (Watched index : unused) {
      if (round.periodic() && mayRepair(index.table)) {
        repair(index, findings, round.server());
      }
    }
  }

  /** Whatever empties or replaces the entries takes their version along, so they need no probe. */
  private static void addKept(Watched index, Map<PhysicalTable, Verifier.Kept> kept) {
    LookupLayout layout = index.layout();
    for (TableShard part : index.parts()) {
      String incarnation = index.status.incarnations().get(part.table().name());
      if (layout != null && incarnation != null) {
        kept.put(
            part.table(),
            new Verifier.Kept(
                List.of(part.table()),
                incarnation,
                String.valueOf(index.status.fingerprints().get(part.table().name())),
                (shard, depth) ->
                    new EntryAudit(part, layout)
                        .isComplete(shard, depth != Verifier.Depth.SAMPLE)));
      }
    }
  }

  private Set<PhysicalTable> redefinedAmong(Set<PhysicalTable> some, AdminConnection server) {
    LookupFingerprint.Definitions definitions =
        LookupFingerprint.Definitions.read(
            server, watched.values().stream().map(each -> each.table.name()).toList(), some);
    Set<PhysicalTable> redefined = new HashSet<>(some);
    for (Watched index : watched.values()) {
      LookupLayout layout = index.layout();
      for (PhysicalTable table : index.tables()) {
        if (layout != null
            && some.contains(table)
            && definitions
                .of(table, layout)
                .equals(index.status.fingerprints().get(table.name()))) {
          redefined.remove(table);
        }
      }
    }
    return redefined;
  }

  @Override
  public boolean follow(Catalog catalog) {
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
    return !watched.isEmpty();
  }

  private void follow(ShardedTable table, Database shard) {
    Watched known =
        watched.computeIfAbsent(
            List.of(table.name(), shard.label()), key -> new Watched(shard, table));
    known.table = table;
  }

  private static TrustedLookups.@Nullable Trusted judge(
      Watched index, Map<PhysicalTable, Verifier.Finding> findings) {
    LookupLayout layout = index.layout();
    String version = index.status.version();
    return layout != null
            && version != null
            && index.tables().stream()
                .allMatch(table -> is(findings.get(table), Verifier.Status.SOUND))
        ? new TrustedLookups.Trusted(layout, version)
        : null;
  }

  private static boolean is(Verifier.@Nullable Finding finding, Verifier.Status status) {
    return finding != null && finding.status() == status;
  }

  private boolean mayRepair(ShardedTable table) {
    return repair.isComplete() && !map.readOnly() && (table.change() == null || table.hasDrifted());
  }

  private void repair(
      Watched index, Map<PhysicalTable, Verifier.Finding> findings, AdminConnection server) {
    TableRule rule = index.table.rule();
    Set<String> replaced =
        index.tables().stream()
            .filter(table -> is(findings.get(table), Verifier.Status.DIFFERS))
            .map(table -> requireNonNull(index.status.incarnations().get(table.name())))
            .collect(Collectors.toSet());
    LookupFingerprint.Definitions definitions =
        LookupFingerprint.Definitions.read(server, List.of(rule.name()), index.tables());
    List<?> state =
        List.of(
            index.parts().stream()
                .map(part -> definitions.stampOf(part.table(), rule.name()))
                .toList(),
            index.status.incarnations(),
            index.status.version() == null,
            replaced);
    if (state.equals(index.repairedAt) || ServerState.isReadOnly(server)) {
      return;
    }
    repair =
        repairers
            .run(
                () -> {
                  try (AdminConnections connections = new AdminConnections(vertx)) {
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
