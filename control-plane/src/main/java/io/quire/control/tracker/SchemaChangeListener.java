package io.quire.control.tracker;

import static java.util.Objects.requireNonNull;

import io.quire.control.ddl.AlterTableRunner;
import io.quire.control.ddl.TransitionalSchema;
import io.quire.control.inspect.LayoutCheck;
import io.quire.control.inspect.PendingAlter;
import io.quire.control.inspect.SchemaLoader;
import io.quire.control.inspect.TableReader;
import io.quire.control.lease.JobLocks;
import io.quire.control.lease.Lease;
import io.quire.control.lease.SchemaEvent;
import io.quire.control.lease.SchemaEvent.Phase;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableRegistry;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.Database;
import io.quire.router.config.MapException;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.sequence.Sequences;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BinaryOperator;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the changes that other gateways make. A notice takes its tables out of service at once,
 * so that it can be acknowledged at once. They come back when the servers have been read, and
 * statements that name them wait for that.
 */
public final class SchemaChangeListener implements Lease.Reader {
  private static final Logger LOG = LoggerFactory.getLogger(SchemaChangeListener.class);
  private static final String CHANGING = "it is being changed through another gateway. Try again.";
  private static final Duration ROUND = Duration.ofSeconds(1);

  /**
   * One reading of a table that is still to come. The future never fails.
   *
   * @param afterOwnJob whether it would undo what a running job of this gateway has had served
   */
  private record Debt(SchemaEvent notice, boolean afterOwnJob, CompletableFuture<Boolean> tried) {}

  private final Vertx vertx;
  private final ShardMap map;
  private final Consumer<UnaryOperator<Catalog>> update;
  private final HomeObjectTracker homeWatch;
  private final Sequences sequences;
  private final Predicate<String> hasOwnJob;
  private final Scheduler scheduler;
  private final Job<Void> rounds;

  /** By table. Those on the same servers share a job, which no other server can hold up. */
  private final Map<String, Job<Void>> readers = new HashMap<>();

  // Changed only under this object's lock, and read by event loops without it.
  private final Map<String, Debt> debts = new ConcurrentHashMap<>();
  private final Map<String, SchemaEvent> underWay = new ConcurrentHashMap<>();

  /** The tables that home knows and the map does not, each with a mark of when that was learnt. */
  private final Map<String, Object> unlisted = new ConcurrentHashMap<>();

  SchemaChangeListener(
      Scheduler scheduler,
      ShardMap map,
      Consumer<UnaryOperator<Catalog>> update,
      HomeObjectTracker homeWatch,
      Sequences sequences,
      Predicate<String> hasOwnJob) {
    this.scheduler = scheduler;
    this.vertx = scheduler.vertx();
    this.map = map;
    this.update = update;
    this.homeWatch = homeWatch;
    this.sequences = sequences;
    this.hasOwnJob = hasOwnJob;
    Workers workers = scheduler.serverWorkers("schema reader");
    for (List<TableRule> rules :
        map.tables().values().stream()
            .collect(
                Collectors.groupingBy(
                    rule ->
                        rule.physical().stream()
                            .map(PhysicalTable::server)
                            .collect(Collectors.toSet())))
            .values()) {
      Job<Void> reader = scheduler.job(() -> reread(rules, workers));
      rules.forEach(rule -> readers.put(rule.name(), reader));
    }
    Workers thread = scheduler.workers("schema listener", 1, 1);
    this.rounds = scheduler.job(() -> thread.run(this::round));
    rounds.every(ROUND);
    scheduler.onClose(this::releaseAll);
  }

  public boolean isLevel() {
    return debts.isEmpty();
  }

  /** What a statement on this table should wait for, if anything. */
  public @Nullable CompletableFuture<?> reading(TableRule rule) {
    Debt debt = debts.get(rule.name());
    return debt == null || debt.tried.isDone() ? null : debt.tried;
  }

  /** Home has only stubs or single copies of these, which must not be taken for plain tables. */
  public Set<String> unlisted() {
    return unlisted.keySet();
  }

  boolean seesChange() {
    return !underWay.isEmpty();
  }

  @Override
  public synchronized void read(SchemaEvent notice) {
    TableRule rule = map.tables().get(notice.table());
    underWay.compute(
        notice.table(), (name, old) -> notice.phase() == Phase.SETTLED ? null : notice);
    if (notice.table().equals(SchemaEvent.HOME_OBJECTS)) {
      homeWatch.forget();
    } else if (rule == null) {
      unlisted.put(notice.table(), notice);
    } else {
      List<TableRule> affected = map.sharing(rule);
      affected.forEach(each -> release(debts.put(each.name(), debtOf(each, notice))));
      boolean pauses =
          notice.phase() == Phase.ALTERING && TransitionalSchema.pausesWrites(notice.detail());
      update.accept(
          old -> {
            if (pauses) {
              old.pauseWrites(rule);
            }
            return old.withholding(affected, CHANGING);
          });
      sequences.forfeit(rule);
    }
    rounds.runSoon().onFailure(closed -> releaseAll());
  }

  @Override
  public synchronized void doubtEverything() {
    // This gateway skips its own notices, so nothing would correct a reading made during its own
    // job.
    map.tables().values().stream()
        .filter(
            rule ->
                map.sharing(rule).stream()
                    .noneMatch(
                        other ->
                            other.method() != TableRule.Method.UNION
                                && hasOwnJob.test(other.name())))
        .forEach(this::follow);
    read(settled(SchemaEvent.HOME_OBJECTS));
  }

  /** Has a table read from the servers, or served as a notice that is still unread says. */
  void follow(TableRule rule) {
    read(settled(rule.name()));
  }

  /**
   * Makes a change of this gateway's own, which knows better than any earlier notice of its tables.
   * A gateway whose map lacks a union may meanwhile be changing another of that union's tables.
   */
  synchronized void overrule(List<TableRule> rules, UnaryOperator<Catalog> change) {
    rules.forEach(rule -> underWay.remove(rule.name()));
    List<TableRule> disturbed =
        rules.stream().filter(rule -> changesUnder(rule).findAny().isPresent()).toList();
    update.accept(old -> change.apply(old).withholding(disturbed, CHANGING));
    for (TableRule rule : rules) {
      release(
          disturbed.contains(rule)
              ? debts.put(rule.name(), debtOf(rule, settled(rule.name())))
              : debts.remove(rule.name()));
    }
  }

  void findUnlisted(AdminConnection home) {
    Map<String, Object> before = Map.copyOf(unlisted);
    Set<String> changing = Set.copyOf(underWay.keySet());
    Set<String> recorded = new TableRegistry(home).read().keySet();
    before.forEach(
        (name, mark) -> {
          if (!recorded.contains(name) && !changing.contains(name)) {
            unlisted.remove(name, mark);
          }
        });
    recorded.stream()
        .filter(name -> !map.tables().containsKey(name))
        .forEach(name -> unlisted.putIfAbsent(name, name));
  }

  /** Word of one of a union's tables does not end the change of another. */
  private Debt debtOf(TableRule rule, SchemaEvent notice) {
    SchemaEvent strictest =
        changesUnder(rule)
            .reduce(notice, BinaryOperator.maxBy(Comparator.comparing(SchemaEvent::phase)));
    boolean afterOwnJob = rule.method() == TableRule.Method.UNION && hasOwnJob.test(rule.name());
    return new Debt(strictest, afterOwnJob, new CompletableFuture<>());
  }

  /** Other gateways' unfinished changes of a union's tables. None for any other kind of table. */
  private Stream<SchemaEvent> changesUnder(TableRule rule) {
    return rule.method() != TableRule.Method.UNION
        ? Stream.empty()
        : map.sharing(rule).stream()
            .filter(other -> !hasOwnJob.test(other.name()))
            .flatMap(other -> Stream.ofNullable(underWay.get(other.name())));
  }

  private void round() {

    if (debts.isEmpty() && underWay.isEmpty() && unlisted.isEmpty()) {
      return;
    }
    try (AdminConnections connections = new AdminConnections(vertx)) {
      AdminConnection home = connections.to(map.home());
      findAbandoned(home);
      findUnlisted(home);
      debts.keySet().stream().map(readers::get).distinct().forEach(Job::runSoon);
    } catch (RuntimeException failure) {
      LOG.debug("Could not follow the other gateways' changes", failure);
      releaseAll();
    }
  }

  /** A table that cannot be read stays out of service until a later round. */
  private Future<Void> reread(List<TableRule> rules, Workers workers) {
    Map<TableRule, Debt> due = new LinkedHashMap<>();
    for (TableRule rule : rules) {
      Debt debt = debts.get(rule.name());
      if (debt != null) {
        due.put(rule, debt);
      }
    }
    // A table that is withheld needs no server but home to stay so.
    List<Database> needed =
        due.entrySet().stream()
            .filter(each -> each.getValue().notice.phase() != Phase.WITHHELD)
            .flatMap(each -> each.getKey().physical().stream().map(PhysicalTable::database))
            .toList();
    return workers
        .run(
            AdminConnection.answering(vertx, needed),
            () -> {
              try (AdminConnections connections = new AdminConnections(vertx)) {
                due.forEach((rule, debt) -> pay(rule, debt, connections));
              }
            })
        .recover(
            failure ->
                workers.run(() -> due.forEach((rule, debt) -> withhold(rule, debt, failure))));
  }

  private void releaseAll() {
    debts.values().forEach(SchemaChangeListener::release);
  }

  /** A change whose gateway has died will get no last notice. Its records say how it stands. */
  private void findAbandoned(AdminConnection home) {
    List<SchemaEvent> before = List.copyOf(underWay.values());
    if (before.isEmpty() || Lease.SCHEMA_LOCK.isTaken(home)) {
      return;
    }
    for (SchemaEvent notice : before) {
      if (JobLocks.of(notice.table()).isTaken(home)) {
        continue;
      }
      // A shard may still be running the ALTER, and what is served now holds whenever that ends.
      boolean stays =
          notice.phase() == Phase.ALTERING && PendingAlter.read(home, notice.table()) != null;
      synchronized (this) {
        if (underWay.remove(notice.table(), notice) && !stays) {
          read(settled(notice.table()));
        }
      }
    }
  }

  private void pay(TableRule rule, Debt debt, AdminConnections connections) {
    try {
      if (debt.afterOwnJob && hasOwnJob.test(rule.name())) {
        serve(
            debt,
            obstacle(rule, "one of its tables is being changed. Try again."),
            /* paid= */ false);
      } else {
        serve(debt, find(rule, debt.notice, connections), /* paid= */ true);
      }
    } catch (SqlError | MapException failure) {
      withhold(rule, debt, failure);
    }
    release(debt);
  }

  /** It is tried again in each round, for as long as a server is away. */
  private void withhold(TableRule rule, Debt debt, Throwable failure) {
    boolean lasting = failure instanceof MapException;
    if (serve(debt, obstacle(rule, MapException.forClients(failure)), lasting)
        && !debt.tried.isDone()
        && !scheduler.isClosed()) {
      LOG.warn("{} is not served: {}", rule.name(), failure.getMessage());
    }
    release(debt);
  }

  private TableStatus find(TableRule rule, SchemaEvent notice, AdminConnections connections) {
    if (new LayoutCheck(map, connections).differs(rule)) {
      return obstacle(rule, LayoutCheck.OUTDATED);
    }
    return switch (notice.phase()) {
      case SETTLED, BEGUN -> SchemaLoader.of(map, connections).examine(List.of(rule)).get(0);
      case WITHHELD -> obstacle(rule, CHANGING);
      case ALTERING -> {
        TableReader reader = new TableReader(map, connections);
        ShardedTable table =
            TransitionalSchema.read(
                notice.detail(), requireNonNull(map.tables().get(notice.table())), reader);
        yield table.rule().equals(rule)
            ? new TableStatus(rule, table, null, false)
            : AlterTableRunner.unionOver(table, rule, reader);
      }
    };
  }

  /**
   * What was read is void if another notice has come since, as the tables may have been changing.
   */
  private synchronized boolean serve(Debt debt, TableStatus finding, boolean paid) {
    String name = finding.rule().name();
    if (!debt.equals(debts.get(name))) {
      return false;
    }
    update.accept(old -> old.with(List.of(finding), old.homeObjects()));
    if (paid) {
      debts.remove(name);
    }
    return true;
  }

  private static TableStatus obstacle(TableRule rule, String reason) {
    return new TableStatus(rule, null, reason, false);
  }

  private static SchemaEvent settled(String table) {
    return new SchemaEvent(table, 0, 0, Phase.SETTLED, "");
  }

  private static void release(@Nullable Debt debt) {
    if (debt != null) {
      debt.tried.complete(true);
    }
  }
}
