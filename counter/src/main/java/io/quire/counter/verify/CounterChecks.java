package io.quire.counter.verify;

import static java.util.Objects.requireNonNull;

import io.quire.counter.fold.Audit;
import io.quire.counter.maintenance.OrphanTriggers;
import io.quire.counter.maintenance.Replication;
import io.quire.counter.maintenance.TableCounter;
import io.quire.counter.store.CounterFingerprint;
import io.quire.counter.store.CounterTable;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.FingerprintRecords;
import io.quire.counter.store.TriggerList;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.Verdicts;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.ServerState;
import io.quire.router.metadata.TableCreateTimes;
import io.vertx.core.Vertx;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds out whether one server's counters still stand for their tables. */
final class CounterChecks implements ServerWatch.Checks {
  private static final Logger LOG = LoggerFactory.getLogger(CounterChecks.class);

  /** How the flaw starts of a counter whose triggers are intact, which any gateway can repair. */
  private static final String REBUILDING = FingerprintRecords.REBUILDING + ": ";

  private static final String HIDDEN =
      "this account needs the TRIGGER privilege to see that its triggers are in place";

  private record Condemned(long incarnation, String flaw) {}

  private final Vertx vertx;
  private final boolean mayWrite;
  private final List<Database> shards;
  private final Verifier verifier;
  private final IdleTriggers idleTriggers;

  /** As last served. One that no longer can be is still watched, for the sake of its writers. */
  private final Map<String, ShardedTable> tables = new LinkedHashMap<>();

  private final Set<PhysicalTable> parts = new LinkedHashSet<>();

  /** By incarnation, each counter's table and its own. */
  private final Map<Long, List<PhysicalTable>> guarded = new HashMap<>();

  /** By incarnation, what audits have found. Any thread may add to it. */
  private final Map<Long, String> differences = new ConcurrentHashMap<>();

  private final Map<PhysicalTable, Condemned> condemned = new HashMap<>();
  private Set<PhysicalTable> reported = Set.of();

  /** How many tables are meant to be counted. */
  private volatile int wanted;

  CounterChecks(Vertx vertx, List<Database> shards, Verifier verifier, boolean mayWrite) {
    this.vertx = vertx;
    this.mayWrite = mayWrite;
    this.shards = shards;
    this.verifier = verifier;
    this.idleTriggers = new IdleTriggers(vertx);
  }

  @Override
  public String subject() {
    return "counters";
  }

  @Override
  public Verdicts verdicts(Catalog catalog) {
    return catalog.untrustedCounters().verdicts();
  }

  @Override
  public boolean follow(Catalog catalog) {
    catalog.tables().forEach(table -> tables.put(table.name(), table));
    tables.keySet().removeIf(name -> !catalog.exists(name));
    parts.clear();
    tables.values().stream()
        .filter(table -> table.rule().counter() && !table.isBroadcast())
        .flatMap(table -> table.parts().stream())
        .filter(part -> shards.contains(part.table().database()))
        .forEach(part -> parts.add(part.table()));
    if (parts.isEmpty()) {
      publish(catalog, Map.of(), Map.of());
    }
    return !parts.isEmpty();
  }

  @Override
  public void noteFailure(Catalog catalog) {
    catalog.untrustedCounters().report(shards.get(0).server(), wanted);
  }

  void noteDifference(long incarnation, Audit.Difference difference) {
    differences.put(incarnation, requireNonNull(difference.getMessage()));
  }

  @Override
  public void run(Catalog catalog, ServerWatch.Round round) {
    AdminConnection server = round.server();
    List<Database> counted = shardsWithCounters(server);
    CounterStatus status = new CounterStatus(server, counted);
    Map<PhysicalTable, CounterStatus.Ready> ready = new HashMap<>(status.ready());
    ready.keySet().retainAll(parts);
    follow(ready, server);
    Map<PhysicalTable, Verifier.Kept> kept = new HashMap<>();
    ready.forEach((table, counter) -> kept.put(table, kept(table, counter, catalog)));
    Set<PhysicalTable> replicated = Replication.flaws(server, ready.keySet()).keySet();
    Map<PhysicalTable, Verdicts.Verdict> verdicts = new HashMap<>();
    verifier
        .verify(round, kept, some -> redefinedAmong(some, ready, server))
        .forEach(
            (table, finding) ->
                verdicts.put(
                    table,
                    judge(
                        table,
                        requireNonNull(ready.get(table)),
                        finding,
                        replicated.contains(table))));
    Map<PhysicalTable, String> flaws = new HashMap<>(status.flaws());
    condemned.forEach((table, known) -> flaws.put(table, known.flaw));
    flaws.keySet().retainAll(parts);
    publish(catalog, verdicts, flaws);
    if (mayWrite && round.periodic()) {
      idleTriggers.dropHarmful(
          parts.stream()
              .filter(table -> counted.contains(table.database()) && !ready.containsKey(table))
              .toList(),
          server);
    }
  }

  private List<Database> shardsWithCounters(AdminConnection server) {
    List<String> needed = List.of(CounterTables.READY, FingerprintRecords.TABLE);
    TableCreateTimes present = new Dictionary(server).createTimes(shards, needed);
    return shards.stream()
        .filter(shard -> needed.stream().noneMatch(name -> present.of(shard, name).isEmpty()))
        .toList();
  }

  /** Forgets the incarnations that are gone, and finds the tables of new ones. */
  private void follow(Map<PhysicalTable, CounterStatus.Ready> ready, AdminConnection server) {
    Map<Long, PhysicalTable> added = new HashMap<>();
    ready.forEach((table, counter) -> added.put(counter.incarnation(), table));
    guarded.keySet().retainAll(added.keySet());
    differences.keySet().retainAll(added.keySet());
    condemned.values().removeIf(known -> !added.containsKey(known.incarnation));
    added.keySet().removeAll(guarded.keySet());
    if (!added.isEmpty()) {
      TableCreateTimes present =
          new Dictionary(server).createTimes(shards, CounterFingerprint.withOwn(added.values()));
      added.forEach(
          (incarnation, table) ->
              guarded.put(
                  incarnation,
                  CounterFingerprint.withOwn(List.of(table)).stream()
                      .filter(
                          name ->
                              name.equals(table.name())
                                  || !present.of(table.database(), name).isEmpty())
                      .map(name -> new PhysicalTable(table.database(), name))
                      .toList()));
    }
  }

  private Verifier.Kept kept(PhysicalTable table, CounterStatus.Ready counter, Catalog catalog) {
    long incarnation = counter.incarnation();
    return new Verifier.Kept(
        requireNonNull(guarded.get(incarnation)),
        Long.toString(incarnation),
        counter.seal().toString(),
        (shard, depth) -> {
          try {
            Boolean agrees =
                Audit.run(
                    shard,
                    table,
                    incarnation,
                    depth == Verifier.Depth.SAMPLE ? Audit::compareSample : Audit::compareAll);
            if (agrees != null && depth == Verifier.Depth.AFTER_DDL) {
              outdateCachedResults(table, shard, catalog);
            }
            return agrees;
          } catch (Audit.Difference difference) {
            noteDifference(incarnation, difference);
            return false;
          }
        });
  }

  /**
   * Rows that give the same counts may still differ in other columns. The salt is for readers whose
   * snapshots are open already, and the stored change for gateways that start later.
   */
  private void outdateCachedResults(PhysicalTable table, AdminConnection shard, Catalog catalog) {
    catalog.untrustedCounters().changeSalt(table);
    if (mayWrite && !ServerState.isReadOnly(shard)) {
      shard.execute(
          "UPDATE %s SET %s = (%2$s + %s) MOD %s WHERE %s = %s AND %s = 0"
              .formatted(
                  CounterTable.sql(table),
                  CounterTable.ROWS,
                  ThreadLocalRandom.current().nextLong(1, CounterTables.VERSIONS),
                  CounterTables.VERSIONS,
                  CounterTable.KIND,
                  CounterTable.WRITES,
                  CounterTable.ID));
    }
  }

  private Set<PhysicalTable> redefinedAmong(
      Set<PhysicalTable> some,
      Map<PhysicalTable, CounterStatus.Ready> ready,
      AdminConnection server) {
    List<Database> databases = some.stream().map(PhysicalTable::database).distinct().toList();
    TableCreateTimes createTimes =
        new Dictionary(server).createTimes(databases, CounterFingerprint.withOwn(some));
    TriggerList triggers = TriggerList.in(server, databases);
    Set<PhysicalTable> redefined = new HashSet<>();
    for (PhysicalTable table : some) {
      CounterStatus.Ready counter = requireNonNull(ready.get(table));
      if (!CounterFingerprint.of(table, createTimes, triggers).equals(counter.seal())
          && !provesSound(table, counter)) {
        redefined.add(table);
      }
    }
    return redefined;
  }

  private Verdicts.Verdict judge(
      PhysicalTable table,
      CounterStatus.Ready counter,
      Verifier.Finding finding,
      boolean replicated) {
    boolean suspect = replicated || differences.containsKey(counter.incarnation());
    boolean flawed = (suspect && !provesSound(table, counter)) || condemned.containsKey(table);
    return new Verdicts.Verdict(
        Long.toString(counter.incarnation()),
        finding.status() == Verifier.Status.SOUND && !flawed,
        finding.checkedAt(),
        requireNonNull(guarded.get(counter.incarnation())));
  }

  private void publish(
      Catalog catalog,
      Map<PhysicalTable, Verdicts.Verdict> verdicts,
      Map<PhysicalTable, String> flaws) {
    verdicts(catalog).publish(shards.get(0).server(), verdicts);
    catalog.untrustedCounters().report(shards.get(0).server(), flaws.size());
    wanted =
        (int) Stream.concat(verdicts.keySet().stream(), flaws.keySet().stream()).distinct().count();
    report(flaws, verdicts.keySet());
  }

  /** Looks again with the counter's lock. Whoever holds that is changing the table on purpose. */
  private boolean provesSound(PhysicalTable table, CounterStatus.Ready seen) {
    if (condemned.containsKey(table)) {
      return false;
    }
    try (AdminConnections connections = new AdminConnections(vertx)) {
      TableCounter counter = new TableCounter(table, connections);
      if (!counter.tryLock() || !counter.isIncarnation(seen.incarnation())) {
        return false;
      }
      String flaw = flawOf(table, counter, seen, connections);
      if (flaw == null) {

        return true;
      }
      condemned.put(table, new Condemned(seen.incarnation(), flaw));
      if (mayWrite
          && !ServerState.isReadOnly(connections.to(table.database()))
          && !flaw.equals(HIDDEN)) {
        counter.condemn(flaw);
      }
    } catch (SqlError error) {
      LOG.debug(
          "Other gateways must find out by themselves what became of {}: {}",
          table,
          error.getMessage());
    }
    return false;
  }

  private @Nullable String flawOf(
      PhysicalTable table,
      TableCounter counter,
      CounterStatus.Ready seen,
      AdminConnections connections) {
    if (counter.triggers().anyHidden()) {
      return HIDDEN;
    }
    List<TriggerList.Listed> orphans = new OrphanTriggers(connections).of(table);
    if (!orphans.isEmpty()) {
      return "it was swapped or copied, and the trigger %s is now on %s"
          .formatted(orphans.get(0).name(), orphans.get(0).table());
    }
    String flaw = counter.flaw(seen.seal());
    String difference = differences.get(seen.incarnation());
    return flaw != null || difference == null ? flaw : REBUILDING + difference;
  }

  private void report(Map<PhysicalTable, String> flaws, Set<PhysicalTable> ready) {
    flaws.forEach(
        (table, flaw) -> {
          if (reported.contains(table)) {
            return;
          }
          if (flaw.startsWith(REBUILDING)) {
            LOG.warn(
                "{} is scanned until a gateway or install rebuilds its counter: {}, as after TRUNCATE.",
                table,
                flaw.substring(REBUILDING.length()));
          } else {
            LOG.warn(
                "{} is scanned{}: {}.",
                table,
                flaw.equals(HIDDEN) ? "" : " until install repairs its counter",
                flaw);
          }
        });
    reported.stream()
        .filter(table -> ready.contains(table) && !flaws.containsKey(table))
        .forEach(table -> LOG.info("{} is counted again", table));
    reported = flaws.keySet();
  }
}
