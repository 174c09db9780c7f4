package io.quire.control.tracker;

import static java.util.Objects.requireNonNull;

import io.quire.control.ddl.AlterTableRunner;
import io.quire.control.ddl.Alteration;
import io.quire.control.ddl.DdlListener;
import io.quire.control.ddl.DdlPrecheck;
import io.quire.control.ddl.TableDdlRunner;
import io.quire.control.inspect.Advice;
import io.quire.control.inspect.LayoutStore;
import io.quire.control.inspect.SchemaLoader;
import io.quire.control.lease.GatewayIdentity;
import io.quire.control.lease.Lease;
import io.quire.control.lease.SchemaChangePublisher;
import io.quire.control.lease.SchemaEvent.Phase;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.MapException;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Scheduler;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.sequence.Sequences;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The current catalog of a running gateway, and the one thread that changes it. */
public final class LiveCatalog implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LiveCatalog.class);
  private static final int MOST_WAITING_CHANGES = 100;

  private final Vertx vertx;
  private final ShardMap map;
  private final DdlListener upkeep;
  private final Sequences sequences;
  private final ExecutorService worker =
      new ThreadPoolExecutor(
          1,
          1,
          0,
          TimeUnit.SECONDS,
          new ArrayBlockingQueue<>(MOST_WAITING_CHANGES),
          task -> new Thread(task, "quire-schema"));
  private final HomeObjectTracker homeWatch;
  private final Lease lease;
  private final SchemaChangeListener listener;
  private final AtomicInteger unfinished = new AtomicInteger();
  private volatile Catalog current;

  /** Has no tables until {@link Startup} fills it. */
  public LiveCatalog(
      Scheduler scheduler, Startup startup, DdlListener upkeep, GatewayIdentity identity) {
    this.vertx = scheduler.vertx();
    this.map = startup.map();
    this.upkeep = upkeep;
    this.sequences = new Sequences(scheduler, map, startup.home());
    this.current =
        new Catalog(map, startup.facts(), () -> sequences, Map.of(), Map.of(), HomeObjects.NONE);
    this.homeWatch =
        new HomeObjectTracker(
            scheduler,
            map,
            found ->
                update(old -> old.homeObjects().equals(found) ? old : old.with(List.of(), found)));
    this.listener = new SchemaChangeListener(scheduler, map, this::update, homeWatch, sequences);
    this.lease = new Lease(scheduler, map, identity);
  }

  public Lease lease() {
    return lease;
  }

  public SchemaChangeListener listener() {
    return listener;
  }

  public Catalog current() {
    return current;
  }

  public HomeObjectTracker homeWatch() {
    return homeWatch;
  }

  /** Whether any gateway is creating, altering or emptying any table. */
  public boolean isChanging() {
    return isAtWork() || listener.seesChange();
  }

  /** Whether this gateway itself has a change to finish. */
  public boolean isAtWork() {
    return unfinished.get() > 0;
  }

  synchronized void update(UnaryOperator<Catalog> change) {
    current = change.apply(current);
  }

  /** Serves what was found outside any change, unless a change of that table has come between. */
  synchronized boolean replace(Catalog before, TableStatus finding) {
    boolean fresh = current.agreesOn(finding.rule(), before);
    if (fresh) {
      update(old -> old.with(List.of(finding), old.homeObjects()));
    }
    return fresh;
  }

  /**
   * Says that a client's OPTIMIZE has rebuilt this table, so that its counter is still believed.
   */
  public Future<?> rebuilt(PhysicalTable table) {
    return vertx.executeBlocking(
        () -> {
          try (AdminConnections connections = new AdminConnections(vertx)) {
            upkeep.rebuilt(table, connections);
            return table;
          }
        },
        false);
  }

  private void serve(List<TableStatus> findings) {
    listener.overrule(
        findings.stream().map(TableStatus::rule).toList(),
        old -> old.with(findings, old.homeObjects()));
  }

  private void withhold(List<TableRule> rules, String reason) {
    listener.overrule(rules, old -> old.withholding(rules, reason));
  }

  /** Says whether it made the table, which it does not if one of that name exists. */
  public Future<Boolean> create(TableRule rule, TableDdlRunner.Definition definition) {
    return change(rule, false, changes -> changes.create(rule, definition));
  }

  /** Lets the transactions that use these tables end, while they can still be served. */
  public Future<Void> clearWay(List<TableRule> rules, DdlPrecheck precheck) {
    return onWorker(
            connections -> {
              rules.forEach(rule -> precheck.obtain(rule, map, connections));
              return rules;
            })
        .mapEmpty();
  }

  /** Truncates or drops a table. It is out of service meanwhile, so no one reads a part of it. */
  public Future<Void> empty(TableRule rule, Consumer<TableDdlRunner> emptying) {
    return change(
            rule,
            true,
            changes -> {
              emptying.accept(changes);
              return rule;
            })
        .mapEmpty();
  }

  /** Alters a table. Meanwhile it is served with what its old and new definitions share. */
  public Future<Void> alter(TableRule rule, Alteration alteration, Alteration.Sender sender) {
    return onWorker(
            connections -> {
              SchemaLoader loader = SchemaLoader.of(map, connections);
              SchemaChangePublisher publisher = takeTurn(loader, rule, connections);
              // Copies that differ must stay out of service until the change has levelled them.
              boolean hidden = rule.isBroadcast() && current.isWithheld(rule);
              try {
                if (rule.isBroadcast()) {
                  // Its writers are turned away before anything else, and must know to wait.
                  publisher.announce(List.of(rule), Phase.BEGUN);
                }
                new AlterTableRunner(map, connections, upkeep, sequences, rule, alteration, sender)
                    .run(
                        findings -> {
                          serve(hidden ? List.of() : findings);
                          publisher.announce(
                              List.of(rule),
                              hidden ? Phase.WITHHELD : Phase.ALTERING,
                              TransitionalSchema.write(requireNonNull(findings.get(0).table())));
                        });
                return rule;
              } catch (MapException unlike) {
                throw Errors.tableUnavailable(rule.name(), String.valueOf(unlike.getMessage()));
              } finally {
                boolean known = true;
                for (TableRule affected : map.sharing(rule)) {
                  known &= reloadAltered(loader, affected);
                }
                if (known) {
                  publisher.announce(List.of(rule), Phase.SETTLED);
                }
              }
            })
        .mapEmpty();
  }

  /**
   * If a server is gone, what was served during the change stays right, whatever that server did.
   * Says whether that is over.
   */
  private boolean reloadAltered(SchemaLoader loader, TableRule rule) {
    try {
      serve(surveyed(loader, List.of(rule)));
    } catch (SqlError unreachable) {
      LOG.warn(
          "{} keeps the columns that it had during its change: {}",
          rule.name(),
          unreachable.getMessage());
      return false;
    } catch (MapException unfit) {
      withhold(List.of(rule), String.valueOf(unfit.getMessage()));
    }
    return true;
  }

  private <T> Future<T> change(
      TableRule rule, boolean withhold, Function<TableDdlRunner, T> change) {
    return onWorker(
        connections -> {
          SchemaLoader loader = SchemaLoader.of(map, connections);
          SchemaChangePublisher publisher = takeTurn(loader, rule, connections);
          rule.physical().forEach(table -> connections.to(table.database()));
          List<TableRule> affected = map.sharing(rule);
          if (withhold) {
            withhold(affected, "it is being truncated or dropped. Try again.");
          }
          boolean matters = withhold || !current.exists(rule.name()) || current.isWithheld(rule);
          List<TableRule> announced = matters ? List.of(rule) : List.of();
          try {
            publisher.announce(announced, Phase.WITHHELD);
            return change.apply(new TableDdlRunner(map, connections, upkeep, sequences));
          } finally {
            reloadTables(loader, affected);
            publisher.announce(announced, Phase.SETTLED);
          }
        });
  }

  /** Excludes other changes, and takes in those that came before. */
  private SchemaChangePublisher takeTurn(
      SchemaLoader loader, TableRule rule, AdminConnections connections) {
    loader.excludeOthers();
    lease.catchUp(connections);
    if (new LayoutStore(map, connections).differs(rule)) {
      throw Errors.tableUnavailable(rule.name(), LayoutStore.OUTDATED);
    }
    return lease.publisher(connections);
  }

  /** Has every gateway look again at home's views and routines, after a client has changed some. */
  public Future<Catalog> refreshHomeObjects() {
    Future<?> announced =
        vertx.executeBlocking(
            () -> {
              try (AdminConnections connections = new AdminConnections(vertx)) {
                lease.publisher(connections).announceHomeObjects();
                return true;
              }
            },
            false);
    return Future.all(announced, homeWatch.look()).map(ignored -> current);
  }

  private void reloadTables(SchemaLoader loader, List<TableRule> affected) {
    for (TableRule rule : affected) {
      try {
        serve(surveyed(loader, List.of(rule)));
      } catch (SqlError | MapException failure) {
        LOG.warn("{} is not served: {}", rule.name(), failure.getMessage());
        withhold(
            List.of(rule),
            failure.getMessage() + " Then send the statement again, or restart the gateway.");
      }
    }
  }

  private static List<TableStatus> surveyed(SchemaLoader loader, Collection<TableRule> rules) {
    List<TableStatus> findings = loader.examine(rules);
    settle(loader, findings);
    return findings;
  }

  private static void settle(SchemaLoader loader, List<TableStatus> findings) {
    loader.settle(findings);
    findings.stream()
        .map(TableStatus::table)
        .filter(Objects::nonNull)
        .flatMap(table -> Advice.onChange(table).stream())
        .forEach(LOG::warn);
  }

  private <T> Future<T> onWorker(Function<AdminConnections, T> job) {
    Supplier<T> task =
        () -> {
          try (AdminConnections connections = new AdminConnections(vertx)) {
            return job.apply(connections);
          } finally {
            unfinished.decrementAndGet();
          }
        };
    unfinished.incrementAndGet();
    try {
      return Future.fromCompletionStage(
              CompletableFuture.supplyAsync(task, worker), vertx.getOrCreateContext())
          .recover(
              wrapped ->
                  Future.failedFuture(Objects.requireNonNullElse(wrapped.getCause(), wrapped)));
    } catch (RejectedExecutionException e) {
      unfinished.decrementAndGet();
      return Future.failedFuture(
          Errors.busy(MOST_WAITING_CHANGES + " schema changes are waiting already"));
    }
  }

  @Override
  public void close() {
    worker.shutdownNow();
    lease.close();
  }
}
