package io.quire.control.ddl;

import static java.util.Objects.requireNonNull;

import io.quire.control.inspect.Advice;
import io.quire.control.inspect.LayoutCheck;
import io.quire.control.inspect.SchemaLoader;
import io.quire.control.job.RunningJob;
import io.quire.control.job.TableJobs;
import io.quire.control.lease.SchemaChangePublisher;
import io.quire.control.lease.SchemaEvent.Phase;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.MapException;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs each schema change of a table of the map as a job, and has every gateway serve that table
 * rightly before, during and after it. Results come on the caller's event loop.
 */
public final class DdlJobs {
  private static final Logger LOG = LoggerFactory.getLogger(DdlJobs.class);

  private final ShardMap map;
  private final TableJobs jobs;
  private final ServedTables served;
  private final DdlListener listener;

  public DdlJobs(ShardMap map, TableJobs jobs, ServedTables served, DdlListener listener) {
    this.map = map;
    this.jobs = jobs;
    this.served = served;
    this.listener = listener;
  }

  /** Says whether it made the table, which it does not if one of that name exists. */
  public Future<Boolean> create(
      TableRule rule, TableDdlRunner.Definition definition, Future<?> cancelled) {
    return jobs.submit(
        List.of(rule),
        cancelled,
        job -> {
          AtomicBoolean created = new AtomicBoolean();
          outOfService(rule, job, false, runner -> created.set(runner.create(rule, definition)));
          return created.get();
        });
  }

  public Future<?> truncate(TableRule rule, DdlPrecheck precheck, Future<?> cancelled) {
    return jobs.submit(
        List.of(rule),
        cancelled,
        job -> {
          precheck.obtain(rule, map, job.connections());
          outOfService(rule, job, true, runner -> runner.truncate(rule, precheck));
          return rule;
        });
  }

  /** Lets the transactions that use these tables end, while the tables are still served. */
  public Future<?> awaitIdle(List<TableRule> rules, DdlPrecheck precheck, Future<?> cancelled) {
    return jobs.submit(
        rules,
        cancelled,
        job -> {
          rules.forEach(rule -> precheck.obtain(rule, map, job.connections()));
          return rules;
        });
  }

  /**
   * It follows {@link #awaitIdle}, and cannot be cancelled, since other tables may be gone by now.
   */
  public Future<?> drop(TableRule rule, DdlPrecheck precheck) {
    return jobs.submit(
        List.of(rule),
        Promise.promise().future(),
        job -> {
          outOfService(rule, job, true, runner -> runner.drop(rule, precheck));
          return rule;
        });
  }

  /** The table is out of service meanwhile, so that no write finds the trigger on only a part. */
  public Future<?> changeTrigger(
      TableRule rule, DdlPrecheck precheck, Future<?> cancelled, Consumer<TriggerJob> steps) {
    return jobs.submit(
        List.of(rule),
        cancelled,
        job -> {
          precheck.obtain(rule, map, job.connections());
          outOfService(
              rule,
              job,
              true,
              runner -> {
                precheck.obtain(rule, map, job.connections());
                steps.accept(new TriggerJob(map, rule, job));
              });
          return rule;
        });
  }

  /** Meanwhile the table is served with what its old and new definitions share. */
  public Future<?> alter(
      TableRule rule, Alteration alteration, Alteration.Sender sender, Future<?> cancelled) {
    return jobs.submit(
        List.of(rule),
        cancelled,
        job -> {
          alter(rule, alteration, sender, job);
          return rule;
        });
  }

  private void alter(
      TableRule rule, Alteration alteration, Alteration.Sender sender, RunningJob job) {
    requireRecordedLayout(rule, job);
    SchemaChangePublisher publisher = job.publisher();
    // Copies that differ must stay out of service until the change has made them alike.
    boolean hidden = rule.isBroadcast() && served.current().isWithheld(rule);
    try {
      if (rule.isBroadcast()) {
        // Its writers are turned away before anything else, and must know to wait.
        publisher.announce(List.of(rule), Phase.BEGUN);
      }
      new AlterTableRunner(
              map, job, listener, served.current().sequences(), rule, alteration, sender)
          .run(
              findings -> {
                served.serve(hidden ? List.of() : findings);
                publisher.announce(
                    List.of(rule),
                    hidden ? Phase.WITHHELD : Phase.ALTERING,
                    TransitionalSchema.write(requireNonNull(findings.get(0).table())));
              });
    } catch (MapException unlike) {
      throw Errors.tableUnavailable(rule.name(), unlike.forClients());
    } finally {
      boolean known = true;
      for (TableRule affected : map.sharing(rule)) {
        known &= reloadAltered(affected, job);
      }
      if (known) {
        publisher.announce(List.of(rule), Phase.SETTLED);
      }
    }
  }

  /**
   * If a server is gone, what was served during the change stays right, whatever that server did.
   * Says whether that is over.
   */
  private boolean reloadAltered(TableRule rule, RunningJob job) {
    try {
      reload(rule, job);
    } catch (SqlError unreachable) {
      LOG.warn(
          "{} keeps the columns that it had during its change: {}",
          rule.name(),
          unreachable.getMessage());
      return false;
    } catch (MapException unfit) {
      served.withhold(List.of(rule), unfit.forClients());
    }
    return true;
  }

  /** Runs steps while no gateway serves the table, so that no one reads a part of it. */
  private void outOfService(
      TableRule rule, RunningJob job, boolean empties, Consumer<TableDdlRunner> steps) {
    requireRecordedLayout(rule, job);
    rule.physical().forEach(table -> job.connections().to(table.database()));
    List<TableRule> affected = map.sharing(rule);
    if (empties) {
      served.withhold(
          affected, "it is being truncated or dropped, or its triggers are changing. Try again.");
    }
    // A CREATE of a table that is served changes nothing.
    Catalog catalog = served.current();
    List<TableRule> announced =
        empties || !catalog.exists(rule.name()) || catalog.isWithheld(rule)
            ? List.of(rule)
            : List.of();
    try {
      job.publisher().announce(announced, Phase.WITHHELD);
      steps.accept(new TableDdlRunner(map, job, listener, catalog.sequences()));
    } finally {
      affected.forEach(each -> reloadOrWithhold(each, job));
      job.publisher().announce(announced, Phase.SETTLED);
    }
  }

  private void reloadOrWithhold(TableRule rule, RunningJob job) {
    try {
      reload(rule, job);
    } catch (SqlError | MapException failure) {
      LOG.warn("{} is not served: {}", rule.name(), failure.getMessage());
      served.withhold(
          List.of(rule),
          MapException.forClients(failure)
              + " Then send the statement again, or restart the gateway.");
    }
  }

  private void reload(TableRule rule, RunningJob job) {
    SchemaLoader loader = SchemaLoader.of(map, job.connections());
    List<TableStatus> findings = loader.examine(List.of(rule));
    loader.settle(findings);
    findings.stream()
        .map(TableStatus::table)
        .filter(Objects::nonNull)
        .flatMap(table -> Advice.onChange(table).stream())
        .forEach(LOG::warn);
    served.serve(findings);
  }

  private void requireRecordedLayout(TableRule rule, RunningJob job) {
    if (new LayoutCheck(map, job.connections()).differs(rule)) {
      throw Errors.tableUnavailable(rule.name(), LayoutCheck.OUTDATED);
    }
  }
}
