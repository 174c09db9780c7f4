package io.quire.router.upkeep;

import static java.util.Objects.requireNonNull;

import io.quire.router.admin.AdminConnections;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.Finding;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.ids.Sequences;
import io.quire.router.lease.Herald;
import io.quire.router.lease.Lease;
import io.quire.router.lease.Notice.Phase;
import io.quire.router.lease.Presence;
import io.quire.router.map.MapException;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.ShardMap;
import io.quire.router.map.TableRule;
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
  private final TableUpkeep upkeep;
  private final Sequences sequences;
  private final ExecutorService worker =
      new ThreadPoolExecutor(
          1,
          1,
          0,
          TimeUnit.SECONDS,
          new ArrayBlockingQueue<>(MOST_WAITING_CHANGES),
          task -> new Thread(task, "quire-schema"));
  private final HomeWatch homeWatch;
  private final Lease lease;
  private final Follower follower;
  private final AtomicInteger unfinished = new AtomicInteger();
  private volatile Catalog current;

  /** Blocks while it checks the map against the servers and makes the shells. */
  public LiveCatalog(Vertx vertx, ShardMap map, TableUpkeep upkeep, Presence presence) {
    this.vertx = vertx;
    this.map = map;
    this.upkeep = upkeep;
    try (AdminConnections connections = new AdminConnections(vertx)) {
      Survey survey = Survey.of(map, connections);
      ServerFacts facts = survey.servers();
      this.sequences = new Sequences(vertx, map, connections.to(map.home()));
      this.current = new Catalog(map, facts, sequences, Map.of(), Map.of(), HomeObjects.NONE);
      this.homeWatch =
          new HomeWatch(
              vertx,
              map,
              found ->
                  update(
                      old -> old.homeObjects().equals(found) ? old : old.with(List.of(), found)));
      this.follower = new Follower(vertx, map, this::update, homeWatch, sequences);
      this.lease = new Lease(vertx, map, presence);
      try {
        open(survey, connections);
      } catch (RuntimeException failure) {
        close();
        throw failure;
      }
    }
  }

  private void open(Survey survey, AdminConnections connections) {
    survey.excludeOthers();
    List<Finding> findings = survey.examine(map.tables().values());
    Herald herald = lease.firstHerald(connections);
    Layouts layouts = new Layouts(map, connections);
    List<TableRule> existing =
        findings.stream()
            .filter(finding -> herald.hasAudience() && finding.table() != null)
            .map(Finding::rule)
            .toList();
    List<TableRule> moved = existing.stream().filter(layouts::differs).toList();
    List<TableRule> news =
        findings.stream()
            .filter(
                finding ->
                    existing.contains(finding.rule())
                        && (finding.needsShell()
                            || moved.contains(finding.rule())
                            || !layouts.isRecorded(finding.rule())))
            .map(Finding::rule)
            .toList();
    // Gateways with the old map must stop writing before the rows are checked for the last time.
    herald.announce(moved, Phase.WITHHELD);
    survey.examine(moved);
    settle(survey, findings);
    herald.announce(news, Phase.SETTLED);
    HomeObjects objects = survey.homeObjects();
    update(old -> old.with(findings, objects));
    current.tables().stream()
        .filter(table -> table.globalId() != null)
        .forEach(table -> sequences.catchUp(table.rule(), connections));
    follower.findUnlisted(connections.to(map.home()));
    lease.begin(connections, follower);
  }

  public Lease lease() {
    return lease;
  }

  public Follower follower() {
    return follower;
  }

  public Catalog current() {
    return current;
  }

  public HomeWatch homeWatch() {
    return homeWatch;
  }

  /** Whether any gateway is creating, altering or emptying any table. */
  public boolean isChanging() {
    return isAtWork() || follower.seesChange();
  }

  /** Whether this gateway itself has a change to finish. */
  public boolean isAtWork() {
    return unfinished.get() > 0;
  }

  private synchronized void update(UnaryOperator<Catalog> change) {
    current = change.apply(current);
  }

  /** Serves what was found outside any change, unless a change of that table has come between. */
  synchronized boolean replace(Catalog before, Finding finding) {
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

  private void serve(List<Finding> findings) {
    follower.overrule(
        findings.stream().map(Finding::rule).toList(),
        old -> old.with(findings, old.homeObjects()));
  }

  private void withhold(List<TableRule> rules, String reason) {
    follower.overrule(rules, old -> old.withholding(rules, reason));
  }

  /** Says whether it made the table, which it does not if one of that name exists. */
  public Future<Boolean> create(TableRule rule, SchemaChanges.Definition definition) {
    return change(rule, false, changes -> changes.create(rule, definition));
  }

  /** Lets the transactions that use these tables end, while they can still be served. */
  public Future<Void> clearWay(List<TableRule> rules, Clearance clearance) {
    return onWorker(
            connections -> {
              rules.forEach(rule -> clearance.obtain(rule, map, connections));
              return rules;
            })
        .mapEmpty();
  }

  /** Truncates or drops a table. It is out of service meanwhile, so no one reads a part of it. */
  public Future<Void> empty(TableRule rule, Consumer<SchemaChanges> emptying) {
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
              Survey survey = Survey.of(map, connections);
              Herald herald = takeTurn(survey, rule, connections);
              // Copies that differ must stay out of service until the change has levelled them.
              boolean hidden = rule.isBroadcast() && current.isWithheld(rule);
              try {
                if (rule.isBroadcast()) {
                  // Its writers are turned away before anything else, and must know to wait.
                  herald.announce(List.of(rule), Phase.BEGUN);
                }
                new Alterations(map, connections, upkeep, sequences, rule, alteration, sender)
                    .run(
                        findings -> {
                          serve(hidden ? List.of() : findings);
                          herald.announce(
                              List.of(rule),
                              hidden ? Phase.WITHHELD : Phase.ALTERING,
                              Interim.write(requireNonNull(findings.get(0).table())));
                        });
                return rule;
              } catch (MapException unlike) {
                throw Errors.tableUnavailable(rule.name(), String.valueOf(unlike.getMessage()));
              } finally {
                boolean known = true;
                for (TableRule affected : map.sharing(rule)) {
                  known &= resurveyAltered(survey, affected);
                }
                if (known) {
                  herald.announce(List.of(rule), Phase.SETTLED);
                }
              }
            })
        .mapEmpty();
  }

  /**
   * If a server is gone, what was served during the change stays right, whatever that server did.
   * Says whether that is over.
   */
  private boolean resurveyAltered(Survey survey, TableRule rule) {
    try {
      serve(surveyed(survey, List.of(rule)));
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
      TableRule rule, boolean withhold, Function<SchemaChanges, T> change) {
    return onWorker(
        connections -> {
          Survey survey = Survey.of(map, connections);
          Herald herald = takeTurn(survey, rule, connections);
          rule.physical().forEach(table -> connections.to(table.database()));
          List<TableRule> affected = map.sharing(rule);
          if (withhold) {
            withhold(affected, "it is being truncated or dropped. Try again.");
          }
          boolean matters = withhold || !current.exists(rule.name()) || current.isWithheld(rule);
          List<TableRule> announced = matters ? List.of(rule) : List.of();
          try {
            herald.announce(announced, Phase.WITHHELD);
            return change.apply(new SchemaChanges(map, connections, upkeep, sequences));
          } finally {
            resurvey(survey, affected);
            herald.announce(announced, Phase.SETTLED);
          }
        });
  }

  /** Excludes other changes, and takes in those that came before. */
  private Herald takeTurn(Survey survey, TableRule rule, AdminConnections connections) {
    survey.excludeOthers();
    lease.catchUp(connections);
    if (new Layouts(map, connections).differs(rule)) {
      throw Errors.tableUnavailable(rule.name(), Layouts.OUTDATED);
    }
    return lease.herald(connections);
  }

  /** Has every gateway look again at home's views and routines, after a client has changed some. */
  public Future<Catalog> refreshHomeObjects() {
    Future<?> announced =
        vertx.executeBlocking(
            () -> {
              try (AdminConnections connections = new AdminConnections(vertx)) {
                lease.herald(connections).announceHomeObjects();
                return true;
              }
            },
            false);
    return Future.all(announced, homeWatch.look()).map(ignored -> current);
  }

  private void resurvey(Survey survey, List<TableRule> affected) {
    for (TableRule rule : affected) {
      try {
        serve(surveyed(survey, List.of(rule)));
      } catch (SqlError | MapException failure) {
        LOG.warn("{} is not served: {}", rule.name(), failure.getMessage());
        withhold(
            List.of(rule),
            failure.getMessage() + " Then send the statement again, or restart the gateway.");
      }
    }
  }

  private static List<Finding> surveyed(Survey survey, Collection<TableRule> rules) {
    List<Finding> findings = survey.examine(rules);
    settle(survey, findings);
    return findings;
  }

  private static void settle(Survey survey, List<Finding> findings) {
    survey.settle(findings);
    findings.stream()
        .map(Finding::table)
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
    follower.close();
    homeWatch.close();
    sequences.close();
  }
}
