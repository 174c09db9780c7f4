package io.quire.control.tracker;

import io.quire.control.ddl.DdlJobs;
import io.quire.control.ddl.DdlListener;
import io.quire.control.ddl.DdlValidator;
import io.quire.control.ddl.ServedTables;
import io.quire.control.job.TableJobs;
import io.quire.control.lease.GatewayIdentity;
import io.quire.control.lease.Lease;
import io.quire.control.lease.MoveNotices;
import io.quire.control.lease.SchemaChangePublisher;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.NamedLock;
import io.quire.router.move.MoveTracker;
import io.quire.router.sequence.Sequences;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** The current catalog of a running gateway, and all that keeps it current. */
public final class LiveCatalog implements ServedTables, AutoCloseable {
  private static final int THREADS = 8;
  private static final int MOST_WAITING = 10_000;

  private final Vertx vertx;

  private final DdlListener ddlListener;

  private final Workers workers;
  private final Workers foreignKeyWorkers;
  private final TableJobs jobs;
  private final DdlJobs ddl;
  private final HomeObjectTracker homeWatch;
  private final Lease lease;
  private final SchemaChangeListener listener;

  private volatile Catalog current;

  /** Has no tables until {@link Startup} fills it. */
  public LiveCatalog(
      Scheduler scheduler, Startup startup, DdlListener ddlListener, GatewayIdentity identity) {
    this.vertx = scheduler.vertx();
    ShardMap map = startup.map();
    this.ddlListener = ddlListener;
    this.lease = new Lease(scheduler, map, identity);
    Sequences sequences = new Sequences(scheduler, map, startup.home(), lease.otherGateways());
    MoveTracker moves = new MoveTracker(scheduler, new MoveNotices(lease));
    this.current =
        new Catalog(
            map,
            startup.facts(),
            () -> sequences,
            () -> moves,
            Map.of(),
            Map.of(),
            HomeObjects.NONE);
    this.homeWatch =
        new HomeObjectTracker(
            scheduler,
            map,
            () -> current.homeObjects(),
            found ->
                update(old -> old.homeObjects().equals(found) ? old : old.with(List.of(), found)));
    this.jobs = new TableJobs(scheduler, map, lease);
    this.listener =
        new SchemaChangeListener(
            scheduler, map, this::update, homeWatch, sequences, jobs::isRunningOn);
    this.ddl = new DdlJobs(map, jobs, this, ddlListener);
    this.workers = scheduler.workers("DDL check", THREADS, MOST_WAITING);
    this.foreignKeyWorkers = scheduler.workers("foreign key change", THREADS, MOST_WAITING);
  }

  public Lease lease() {
    return lease;
  }

  public SchemaChangeListener listener() {
    return listener;
  }

  public DdlJobs ddl() {
    return ddl;
  }

  /** Takes the catalog that the statement was checked against. */
  public DdlValidator validator(Catalog planned, TableRule rule) {
    return new DdlValidator(vertx, workers, planned, rule);
  }

  @Override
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
    return jobs.isBusy();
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
  public Future<Void> rebuilt(PhysicalTable table) {
    return connected(connections -> ddlListener.rebuilt(table, connections));
  }

  @Override
  public void serve(List<TableStatus> findings) {
    listener.overrule(
        findings.stream().map(TableStatus::rule).toList(),
        old -> old.with(findings, old.homeObjects()));
  }

  @Override
  public void withhold(List<TableRule> rules, String reason) {
    listener.overrule(rules, old -> old.withholding(rules, reason));
  }

  /** Has every gateway read home's views and routines again, after a client has changed some. */
  public Future<Catalog> refreshHomeObjects() {
    homeWatch.forget();
    Future<?> announced =
        connected(connections -> lease.publisher(connections).announceHomeObjects());
    return Future.all(announced, homeWatch.look()).map(ignored -> current);
  }

  /** These steps wait for jobs and for checks, so they have threads of their own. */
  public <T> Future<T> changeForeignKeys(Function<AdminConnections, T> steps) {
    return foreignKeyWorkers.call(
        () -> {
          try (AdminConnections connections = new AdminConnections(vertx)) {
            return steps.apply(connections);
          }
        });
  }

  /**
   * Runs a change of home's views or routines on the caller's event loop. Meanwhile no gateway
   * judges a statement by what it knew before.
   */
  public <T> Future<T> changeHomeObjects(Supplier<Future<T>> change) {
    Context context = vertx.getOrCreateContext();
    Promise<T> outcome = Promise.promise();
    return connected(
            connections -> {
              SchemaChangePublisher publisher = lease.publisher(connections);
              // A silent gateway is waited for here, while that holds up no statement.
              publisher.announceHomeObjects();
              NamedLock.Held lock = homeWatch.holdReadings(connections.to(current.map().home()));
              try (lock) {
                publisher.announceHomeObjects();
                context.runOnContext(ignored -> Steps.attempt(change).onComplete(outcome));
                Scheduler.await(outcome.future());
              }
            })
        .compose(ignored -> refreshHomeObjects())
        .compose(ignored -> outcome.future());
  }

  private Future<Void> connected(Consumer<AdminConnections> work) {
    return workers.run(
        () -> {
          try (AdminConnections connections = new AdminConnections(vertx)) {
            work.accept(connections);
          }
        });
  }

  @Override
  public void close() {
    jobs.close();
    lease.close();
  }
}
