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
import io.quire.router.catalog.UntrustedCounters;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.ServerState;
import io.quire.router.metadata.TableCreateTimes;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks, round by round, whether one server's counters still stand for their tables. */
final class ServerWatch {
  private static final Logger LOG = LoggerFactory.getLogger(ServerWatch.class);
  private static final Duration AUDIT_PATIENCE = Duration.ofSeconds(2);
  private static final String EMPTIED =
      "its rows no longer agree with its counter, as after TRUNCATE";

  private static final String HIDDEN =
      "this account needs the TRIGGER privilege to see that its triggers are in place";

  private record Known(long incarnation, @Nullable CounterFingerprint seal) {}

  private record Verdict(long incarnation, String flaw) {}

  private final Scheduler scheduler;
  private final Vertx vertx;
  private final boolean mayWrite;
  private final List<Database> shards;
  private final TruncateDetector detector;
  private final Auditor auditor;
  private final IdleTriggers idleTriggers;

  /** As last served. One that no longer can be is still watched, for the sake of its writers. */
  private final Map<String, ShardedTable> tables = new LinkedHashMap<>();

  /** Each counter of the last round. One without a seal is held to how it was first found. */
  private final Map<PhysicalTable, Known> known = new HashMap<>();

  /** Rebuilt, and not yet seen with a counter since. */
  private final Set<PhysicalTable> rebuilt = new HashSet<>();

  private final Map<PhysicalTable, Verdict> condemned = new HashMap<>();
  private Set<PhysicalTable> reported = Set.of();
  private boolean failing;

  ServerWatch(Scheduler scheduler, Workers auditors, List<Database> shards, boolean mayWrite) {
    this.scheduler = scheduler;
    this.vertx = scheduler.vertx();
    this.mayWrite = mayWrite;
    this.shards = shards;
    this.detector = new TruncateDetector(scheduler, shards.get(0));
    this.auditor = new Auditor(vertx, auditors, AdminConnection.answering(vertx, shards));
    this.idleTriggers = new IdleTriggers(vertx);
  }

  Future<Void> check(Catalog catalog, Workers workers) {
    return workers
        .call(() -> countedParts(catalog))
        .compose(
            parts -> {
              if (parts.isEmpty()) {
                detector.disconnect();
                catalog
                    .untrustedCounters()
                    .publish(shards.get(0).server(), UntrustedCounters.Found.NOTHING);
                return Future.<Void>succeededFuture();
              }
              return workers.run(detector, () -> round(parts, catalog));
            })
        .onSuccess(ignored -> failing = false)
        .onFailure(this::noteFailure);
  }

  private Map<PhysicalTable, TableShard> countedParts(Catalog catalog) {
    catalog.tables().forEach(table -> tables.put(table.name(), table));
    tables.keySet().removeIf(name -> !catalog.exists(name));
    Map<PhysicalTable, TableShard> parts = new LinkedHashMap<>();
    tables.values().stream()
        .filter(table -> table.rule().counter() && !table.isBroadcast())
        .flatMap(table -> table.parts().stream())
        .filter(part -> shards.contains(part.table().database()))
        .forEach(part -> parts.putIfAbsent(part.table(), part));
    return parts;
  }

  private void noteFailure(Throwable failure) {
    if (!failing && !scheduler.isClosed()) {
      LOG.warn(
          "Cannot watch the counters on {}. If that lasts, its tables are scanned. {}",
          shards.get(0).server(),
          failure.getMessage());
    }
    failing = true;
    detector.disconnect();
  }

  private void round(Map<PhysicalTable, TableShard> parts, Catalog catalog) {
    TableCreateTimes present =
        new Dictionary(detector.connection())
            .createTimes(
                shards,
                Stream.concat(
                        Stream.of(CounterTables.READY, FingerprintRecords.TABLE),
                        parts.keySet().stream().map(PhysicalTable::name))
                    .toList());
    List<Database> counted =
        shards.stream().filter(shard -> !present.of(shard, CounterTables.READY).isEmpty()).toList();
    Map<PhysicalTable, TruncateDetector.News> news =
        detector.turn(probes(parts.values(), counted, present, catalog.facts().isMariaDb()));
    // Records first: whatever then differs from a seal has changed since that was made.
    CounterStatus status =
        new CounterStatus(
            detector.connection(),
            counted,
            shard -> !present.of(shard, FingerprintRecords.TABLE).isEmpty());
    Map<PhysicalTable, CounterStatus.Ready> ready = new HashMap<>(status.ready());
    ready.keySet().retainAll(parts.keySet());
    parts.keySet().stream()
        .filter(table -> newsOf(table, news).contains(TruncateDetector.News.REBUILT))
        .forEach(rebuilt::add);
    Set<PhysicalTable> suspects =
        ready.isEmpty() ? Set.of() : suspects(parts, counted, ready, news);
    known.keySet().retainAll(ready.keySet());
    condemned
        .entrySet()
        .removeIf(
            each -> {
              CounterStatus.Ready now = status.ready().get(each.getKey());
              return now == null || now.incarnation() != each.getValue().incarnation;
            });
    auditor.keepOnly(ready.keySet());
    auditor.work(AUDIT_PATIENCE);

    Map<PhysicalTable, Long> untrusted = new HashMap<>();
    ready.forEach(
        (table, counter) -> {
          // The auditor notes a failure before it closes the audit.
          boolean open = auditor.isOpen(table);
          boolean suspect =
              suspects.contains(table) || auditor.hasFailed(table, counter.incarnation());
          if ((suspect && !provesSound(table, counter)) || open || condemned.containsKey(table)) {
            untrusted.put(table, counter.incarnation());
          }
        });
    Map<PhysicalTable, String> flaws = new HashMap<>(status.flaws());
    condemned.forEach((table, verdict) -> flaws.put(table, verdict.flaw));
    flaws.keySet().retainAll(parts.keySet());
    catalog
        .untrustedCounters()
        .publish(
            shards.get(0).server(),
            new UntrustedCounters.Found(ready.keySet(), untrusted, flaws.keySet()));
    report(flaws, ready.keySet());
    if (mayWrite) {
      idleTriggers.dropHarmful(
          parts.keySet().stream()
              .filter(table -> counted.contains(table.database()) && !ready.containsKey(table))
              .toList(),
          present,
          detector.connection());
    }
  }

  private Map<PhysicalTable, Probe> probes(
      Collection<TableShard> parts,
      List<Database> counted,
      TableCreateTimes present,
      boolean mariaDb) {
    List<TableShard> probed =
        parts.stream().filter(part -> counted.contains(part.table().database())).toList();
    Map<PhysicalTable, Probe> probes =
        new LinkedHashMap<>(
            PartitionProbes.of(
                detector.connection(),
                probed.stream().filter(part -> present.isPartitioned(part.table())).toList(),
                mariaDb));
    probed.forEach(part -> probes.putIfAbsent(part.table(), Probe.of(part, mariaDb)));
    counted.stream()
        .flatMap(ServerWatch::counterTables)
        .forEach(table -> probes.put(table, Probe.ofOwn(table, mariaDb)));
    return probes;
  }

  private static Stream<PhysicalTable> counterTables(Database shard) {
    return CounterFingerprint.withOwn(List.of()).stream()
        .map(name -> new PhysicalTable(shard, name));
  }

  /** Of a table and of those that hold its counts. */
  private static List<TruncateDetector.News> newsOf(
      PhysicalTable table, Map<PhysicalTable, TruncateDetector.News> news) {
    return Stream.concat(Stream.of(table), counterTables(table.database()))
        .map(each -> news.getOrDefault(each, TruncateDetector.News.UNKNOWN))
        .toList();
  }

  /** Gives the tables whose seal is broken, and has the others audited where rows may have gone. */
  private Set<PhysicalTable> suspects(
      Map<PhysicalTable, TableShard> parts,
      List<Database> counted,
      Map<PhysicalTable, CounterStatus.Ready> ready,
      Map<PhysicalTable, TruncateDetector.News> news) {
    TableCreateTimes createTimes =
        new Dictionary(detector.connection())
            .createTimes(counted, CounterFingerprint.withOwn(ready.keySet()));
    TriggerList triggers = TriggerList.in(detector.connection(), counted);
    Set<PhysicalTable> suspects = new HashSet<>();
    ready.forEach(
        (table, counter) -> {
          Known before = known.get(table);
          boolean same = before != null && before.incarnation == counter.incarnation();
          CounterFingerprint expected =
              counter.seal() == null && before != null && same ? before.seal : counter.seal();
          known.put(table, new Known(counter.incarnation(), expected));
          if (!CounterFingerprint.of(table, createTimes, triggers).equals(expected)) {
            suspects.add(table);
          }
          boolean anew = rebuilt.remove(table);
          boolean unwatched =
              newsOf(table, news).contains(TruncateDetector.News.UNKNOWN) && !auditor.isOpen(table);
          if (!condemned.containsKey(table)
              && ((anew && same) || ((anew || unwatched) && !counter.isEmpty()))) {
            auditor.request(
                new Audit(
                    requireNonNull(parts.get(table)),
                    counter.incarnation(),
                    (anew && same) || createTimes.isPartitioned(table)));
          }
        });
    return suspects;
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
        known.put(table, new Known(seen.incarnation(), counter.sealNow()));
        return true;
      }
      condemned.put(table, new Verdict(seen.incarnation(), flaw));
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
    return auditor.hasFailed(table, seen.incarnation())
        ? EMPTIED
        : counter.flaw(requireNonNull(known.get(table)).seal);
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
