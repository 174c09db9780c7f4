package io.quire.counter.verify;

import static java.util.Objects.requireNonNull;

import io.quire.counter.maintenance.Audit;
import io.quire.counter.maintenance.OrphanTriggers;
import io.quire.counter.maintenance.TableCounter;
import io.quire.counter.store.CounterFingerprint;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.FingerprintRecords;
import io.quire.counter.store.TriggerList;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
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
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds out whether one server's counters still stand for their tables. */
final class CounterChecks implements ServerWatch.Checks {
  private static final Logger LOG = LoggerFactory.getLogger(CounterChecks.class);
  private static final String EMPTIED =
      "its rows no longer agree with its counter, as after TRUNCATE";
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

  private final Map<PhysicalTable, TableShard> parts = new LinkedHashMap<>();

  /** By incarnation. A counter without a fingerprint is held to how it was first found. */
  private final Map<Long, CounterFingerprint> firstFound = new HashMap<>();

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
        .forEach(part -> parts.putIfAbsent(part.table(), part));
    if (parts.isEmpty()) {
      publish(catalog, Map.of(), Map.of());
    }
    return !parts.isEmpty();
  }

  @Override
  public void noteFailure(Catalog catalog) {
    catalog.untrustedCounters().report(shards.get(0).server(), wanted);
  }

  @Override
  public void run(Catalog catalog, ServerWatch.Round round) {
    AdminConnection server = round.server();
    TableCreateTimes present =
        new Dictionary(server)
            .createTimes(shards, List.of(CounterTables.READY, FingerprintRecords.TABLE));
    List<Database> counted =
        shards.stream().filter(shard -> !present.of(shard, CounterTables.READY).isEmpty()).toList();
    CounterStatus status =
        new CounterStatus(
            server, counted, shard -> !present.of(shard, FingerprintRecords.TABLE).isEmpty());
    Map<PhysicalTable, CounterStatus.Ready> ready = new HashMap<>(status.ready());
    ready.keySet().retainAll(parts.keySet());
    forgetAllBut(ready);
    Map<PhysicalTable, Verifier.Kept> kept = new HashMap<>();
    ready.forEach((table, counter) -> kept.put(table, kept(table, counter.incarnation())));
    Map<PhysicalTable, Verdicts.Verdict> verdicts = new HashMap<>();
    verifier
        .verify(round, kept, some -> redefinedAmong(some, ready, server))
        .forEach(
            (table, finding) ->
                verdicts.put(table, judge(table, requireNonNull(ready.get(table)), finding)));
    Map<PhysicalTable, String> flaws = new HashMap<>(status.flaws());
    condemned.forEach((table, known) -> flaws.put(table, known.flaw));
    flaws.keySet().retainAll(parts.keySet());
    publish(catalog, verdicts, flaws);
    if (mayWrite && round.periodic()) {
      idleTriggers.dropHarmful(
          parts.keySet().stream()
              .filter(table -> counted.contains(table.database()) && !ready.containsKey(table))
              .toList(),
          server);
    }
  }

  private void forgetAllBut(Map<PhysicalTable, CounterStatus.Ready> ready) {
    Set<Long> incarnations =
        ready.values().stream().map(CounterStatus.Ready::incarnation).collect(Collectors.toSet());
    firstFound.keySet().retainAll(incarnations);
    condemned.values().removeIf(known -> !incarnations.contains(known.incarnation));
  }

  private Verifier.Kept kept(PhysicalTable table, long incarnation) {
    TableShard part = requireNonNull(parts.get(table));
    return new Verifier.Kept(
        CounterGuard.guarded(table),
        Long.toString(incarnation),
        (shard, whole) -> new Audit(part, incarnation, whole).agrees(shard));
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
      if (!CounterFingerprint.of(table, createTimes, triggers).equals(expected(counter))
          && !provesSound(table, counter, false)) {
        redefined.add(table);
      }
    }
    return redefined;
  }

  private @Nullable CounterFingerprint expected(CounterStatus.Ready counter) {
    return counter.seal() != null ? counter.seal() : firstFound.get(counter.incarnation());
  }

  private Verdicts.Verdict judge(
      PhysicalTable table, CounterStatus.Ready counter, Verifier.Finding finding) {
    if (finding.status() == Verifier.Status.DIFFERS) {
      provesSound(table, counter, true);
    }
    return new Verdicts.Verdict(
        Long.toString(counter.incarnation()),
        finding.status() == Verifier.Status.SOUND && !condemned.containsKey(table),
        finding.checkedAt());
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
  private boolean provesSound(PhysicalTable table, CounterStatus.Ready seen, boolean differs) {
    if (condemned.containsKey(table)) {
      return false;
    }
    try (AdminConnections connections = new AdminConnections(vertx)) {
      TableCounter counter = new TableCounter(table, connections);
      if (!counter.tryLock() || !counter.isIncarnation(seen.incarnation())) {
        return false;
      }
      String flaw = flawOf(table, counter, seen, differs, connections);
      if (flaw == null) {
        firstFound.put(seen.incarnation(), counter.sealNow());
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
      boolean differs,
      AdminConnections connections) {
    if (counter.triggers().anyHidden()) {
      return HIDDEN;
    }
    List<TriggerList.Listed> orphans = new OrphanTriggers(connections).of(table);
    if (!orphans.isEmpty()) {
      return "it was swapped or copied, and the trigger %s is now on %s"
          .formatted(orphans.get(0).name(), orphans.get(0).table());
    }
    return differs ? EMPTIED : counter.flaw(expected(seen));
  }

  private void report(Map<PhysicalTable, String> flaws, Set<PhysicalTable> ready) {
    flaws.forEach(
        (table, flaw) -> {
          if (!reported.contains(table)) {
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
