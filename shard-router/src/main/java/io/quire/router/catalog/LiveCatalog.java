package io.quire.router.catalog;

import io.quire.router.admin.AdminConnections;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.ids.Sequences;
import io.quire.router.map.MapException;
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
  private final AtomicInteger unfinished = new AtomicInteger();
  private volatile Catalog current;

  /** Blocks while it checks the map against the servers and makes the shells. */
  public LiveCatalog(Vertx vertx, ShardMap map, TableUpkeep upkeep) {
    this.vertx = vertx;
    this.map = map;
    this.upkeep = upkeep;
    try (AdminConnections connections = new AdminConnections(vertx)) {
      Survey survey = Survey.of(map, connections);
      this.sequences = new Sequences(vertx, map, connections.to(map.home()));
      Catalog empty =
          new Catalog(map, survey.servers(), sequences, Map.of(), Map.of(), HomeObjects.NONE);
      survey.excludeOthers();
      current = empty.with(surveyed(survey, map.tables().values()), survey.homeObjects());
      current.tables().stream()
          .filter(table -> table.globalId() != null)
          .forEach(table -> sequences.catchUp(table.rule(), connections));
    }
    this.homeWatch =
        new HomeWatch(
            vertx,
            map,
            found ->
                update(old -> old.homeObjects().equals(found) ? old : old.with(List.of(), found)));
  }

  public Catalog current() {
    return current;
  }

  public HomeWatch homeWatch() {
    return homeWatch;
  }

  /** Whether this gateway is creating, altering or emptying any table. */
  public boolean isChanging() {
    return unfinished.get() > 0;
  }

  private synchronized void update(UnaryOperator<Catalog> change) {
    current = change.apply(current);
  }

  private void serve(List<Survey.Finding> findings) {
    update(old -> old.with(findings, old.homeObjects()));
  }

  private void withhold(List<TableRule> rules, String reason) {
    update(old -> old.withholding(rules, reason));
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
              survey.excludeOthers();
              // Copies that differ must stay out of service until the change has levelled them.
              boolean hidden = rule.isBroadcast() && current.isWithheld(rule);
              try {
                new Alterations(map, connections, upkeep, sequences, rule, alteration, sender)
                    .run(findings -> serve(hidden ? List.of() : findings));
                return rule;
              } catch (MapException unlike) {
                throw Errors.tableUnavailable(rule.name(), String.valueOf(unlike.getMessage()));
              } finally {
                for (TableRule affected : map.sharing(rule)) {
                  resurveyAltered(survey, affected);
                }
              }
            })
        .mapEmpty();
  }

  /**
   * If a server is gone, what was served during the change stays right, whatever that server did.
   */
  private void resurveyAltered(Survey survey, TableRule rule) {
    try {
      serve(surveyed(survey, List.of(rule)));
    } catch (SqlError unreachable) {
      LOG.warn(
          "{} keeps the columns that it had during its change: {}",
          rule.name(),
          unreachable.getMessage());
    } catch (MapException unfit) {
      withhold(List.of(rule), String.valueOf(unfit.getMessage()));
    }
  }

  private <T> Future<T> change(
      TableRule rule, boolean withhold, Function<SchemaChanges, T> change) {
    return onWorker(
        connections -> {
          Survey survey = Survey.of(map, connections);
          survey.excludeOthers();
          rule.physical().forEach(table -> connections.to(table.database()));
          List<TableRule> affected = map.sharing(rule);
          if (withhold) {
            withhold(affected, "it is being truncated or dropped. Try again.");
          }
          try {
            return change.apply(new SchemaChanges(map, connections, upkeep, sequences));
          } finally {
            resurvey(survey, affected);
          }
        });
  }

  /** Looks again at home's views and routines, after a client has changed some. */
  public Future<Catalog> refreshHomeObjects() {
    return homeWatch.look().map(ignored -> current);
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

  private static List<Survey.Finding> surveyed(Survey survey, Collection<TableRule> rules) {
    List<Survey.Finding> findings = survey.examine(rules);
    survey.settle(findings);
    findings.stream()
        .map(Survey.Finding::table)
        .filter(Objects::nonNull)
        .flatMap(table -> Advice.onChange(table).stream())
        .forEach(LOG::warn);
    return findings;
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
    homeWatch.close();
    sequences.close();
  }
}
