package io.quire.counter.fold;

import static java.util.Objects.requireNonNull;

import io.quire.counter.store.CounterDefinition;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTables;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.JobOwnership;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.ServerSession;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Folds the deltas of one server's counters in the background, so that readers have few to add up.
 * It never waits for a writer or a locked table, and any number of gateways may run one.
 */
public final class Folder {
  private static final Logger LOG = LoggerFactory.getLogger(Folder.class);

  /** A run ends after this, since ownership must be asked for again. */
  private static final Duration LONGEST_RUN = Duration.ofMillis(500);

  /** Fewer may come from DDL that was under way, which is nothing to warn of. */
  private static final int FAILURES_TO_WARN = 3;

  private final Scheduler scheduler;
  private final Workers workers;
  private final JobOwnership ownership;
  private final NodeCache cache;
  private final BackgroundBuilds builds;
  private final ServerSession session;
  private final FoldSchedule schedule;
  private final Job<Boolean> job;
  private final Map<Database, DeltaFinder> finders = new HashMap<>();
  private final Map<PhysicalTable, TableFolder> folders = new HashMap<>();
  private final Map<PhysicalTable, Integer> failures = new HashMap<>();
  private final Set<Database> failing = new HashSet<>();
  private final ReplicatedTables replicated = new ReplicatedTables();
  private long searchAt = System.nanoTime();
  private long lastId;

  private Folder(
      Scheduler scheduler,
      Workers workers,
      ShardMap map,
      List<Database> shards,
      JobOwnership ownership,
      NodeCache cache,
      BackgroundBuilds builds) {
    this.scheduler = scheduler;
    this.workers = workers;
    this.ownership = ownership;
    this.cache = cache;
    this.builds = builds;
    this.schedule = new FoldSchedule(map.timeouts().compaction());
    this.session =
        new ServerSession(
            scheduler,
            shards.get(0),
            StoredCounter.MODE_SQL,
            // MySQL makes a second of each.
            "SET SESSION lock_wait_timeout = 0, innodb_lock_wait_timeout = 0",
            ServerSession.END_WHEN_SILENT);
    for (Database shard : shards) {
      List<String> mapped =
          map.tables().values().stream()
              .flatMap(rule -> rule.physical().stream())
              .filter(table -> table.database().equals(shard))
              .map(PhysicalTable::name)
              .toList();
      finders.put(shard, new DeltaFinder(mapped, map.timeouts().compaction().dividedBy(2)));
    }
    this.job = scheduler.job(this::runIfDue);
  }

  /** Starts one for each server. They end with the scheduler. */
  public static void start(Scheduler scheduler, ShardMap map, JobOwnership ownership) {
    Workers workers = scheduler.serverWorkers("compaction");
    NodeCache cache = new NodeCache();
    BackgroundBuilds builds = new BackgroundBuilds(scheduler);
    for (List<Database> shards :
        map.shards().values().stream().collect(Collectors.groupingBy(Database::server)).values()) {
      Folder folder = new Folder(scheduler, workers, map, shards, ownership, cache, builds);
      folder.job.every(folder.schedule.shortestPause().dividedBy(2));
    }
  }

  private Future<Boolean> runIfDue() {
    boolean search = System.nanoTime() - searchAt >= 0;
    if (!search && schedule.due().isEmpty()) {
      return Future.succeededFuture(false);
    }
    List<Database> mine = finders.keySet().stream().filter(this::shouldTry).toList();
    schedule.retainIf(table -> mine.contains(table.database()));
    if (search) {
      searchAt = System.nanoTime() + schedule.longestPause().toNanos();
    }
    if (mine.isEmpty()) {
      session.disconnect();
      return Future.succeededFuture(false);
    }
    return workers
        .call(session, () -> run(mine, search))
        .onFailure(
            failure -> {
              schedule.retainIf(table -> false);
              folders.clear();
              mine.forEach(shard -> noteFailure(shard, shard.label(), failure));
            })
        .onSuccess(
            more -> {
              if (more) {
                job.runSoon();
              }
            });
  }

  /** While a shard fails here, this gateway tries on without keeping the others from it. */
  private boolean shouldTry(Database shard) {
    // Gateways of all releases know the job by this name.
    return failing.contains(shard) || ownership.isMine("fold " + shard.label());
  }

  /** One batch of each table that is due, so that none starves. Says whether any is due again. */
  private boolean run(List<Database> mine, boolean search) {
    if (search && !search(mine)) {
      schedule.retainIf(table -> false);
      session.disconnect();
      return false;
    }
    long began = System.nanoTime();
    for (PhysicalTable table : schedule.due()) {
      if (System.nanoTime() - began < LONGEST_RUN.toNanos()) {
        schedule.note(table, foldOrFail(table));
      }
    }
    return !schedule.due().isEmpty();
  }

  /**
   * Says whether the server may be written. Each delta takes its id from UUID_SHORT(), which counts
   * up, so one call tells how many have been written since the last, by anyone.
   */
  private boolean search(List<Database> mine) {
    Row server =
        session.connection().rows("SELECT UUID_SHORT(), " + DeltaQueries.IS_WRITABLE).get(0);
    if (server.number(1) == 0) {
      return false;
    }
    long id = Long.parseUnsignedLong(server.text(0));
    long written = Math.min(Integer.MAX_VALUE, Math.abs(id - lastId - 1));
    lastId = id;
    for (Database shard : mine) {
      search(shard, written);
    }
    return true;
  }

  private void search(Database shard, long written) {
    DeltaFinder finder = requireNonNull(finders.get(shard));
    finder.noteWritten(written);
    try {
      finder
          .step(session.connection(shard), name -> !schedule.has(new PhysicalTable(shard, name)))
          .forEach(name -> schedule.add(new PhysicalTable(shard, name)));
    } catch (SqlError failure) {
      recover(failure);
      if (!DeltaQueries.metLock(failure)) {
        noteFailure(shard, shard.label(), failure);
      }
      return;
    }
    Set<String> listed = Set.copyOf(finder.tables());
    Predicate<PhysicalTable> gone =
        table -> table.database().equals(shard) && !listed.contains(table.name());
    schedule.retainIf(gone.negate());
    folders.keySet().removeIf(gone);
    failures.keySet().removeIf(table -> !schedule.has(table));
    if (finder.isInHurry()) {
      searchAt = System.nanoTime() + schedule.shortestPause().toNanos();
    }
    if (failures.keySet().stream().noneMatch(table -> table.database().equals(shard))
        && failing.remove(shard)) {
      LOG.info("Folding the counters of {} again", shard.label());
    }
  }

  private Outcome foldOrFail(PhysicalTable table) {
    AdminConnection shard = session.connection(table.database());
    try {
      Outcome outcome = fold(shard, table);
      failures.remove(table);
      return outcome;
    } catch (RuntimeException failure) {
      recover(failure);
      if (!DeltaQueries.metLock(failure)) {
        folders.remove(table);
        if (failures.merge(table, 1, Integer::sum) >= FAILURES_TO_WARN) {
          noteFailure(table.database(), table.toString(), failure);
        }
      }
      return Outcome.BLOCKED;
    }
  }

  private Outcome fold(AdminConnection shard, PhysicalTable table) {
    if (replicated.includes(shard, table)) {
      return Outcome.folded(0);
    }
    TableFolder folder = folders.get(table);
    if (folder == null) {
      CounterTables ready = new CounterTables(shard);
      // In this order, a layout that is not this incarnation's shows in the folder's snapshot.
      long incarnation = ready.incarnation(table.name());
      CounterLayout layout = ready.ready(table.name());
      if (layout == null) {
        return UnreadyDeltas.discard(shard, table.name());
      }
      if (!new CounterDefinition(table.name(), layout).exists(new Dictionary(shard))) {
        throw new IllegalStateException("Its tables were not made for its layout. Run install.");
      }
      folder = new TableFolder(StoredCounter.of(table, layout), incarnation, cache, builds);
      folders.put(table, folder);
    }
    Outcome outcome = folder.fold(shard);
    if (outcome.state() == Outcome.State.REPLACED) {
      folders.remove(table);
    }
    return outcome;
  }

  /** Ends the transaction and its lock. It fails if the server is gone, which ends the run. */
  private void recover(RuntimeException failure) {
    try {
      session.connection().runAll(List.of("ROLLBACK", "DO RELEASE_ALL_LOCKS()"));
    } catch (SqlError lost) {
      failure.addSuppressed(lost);
      throw failure;
    }
  }

  private void noteFailure(Database shard, String what, Throwable failure) {
    if (!scheduler.isClosed() && failing.add(shard)) {
      LOG.warn(
          "Cannot fold the counters of {}; counts stay exact but grow slower. {}",
          what,
          failure.getMessage());
    }
    session.disconnect();
  }
}
