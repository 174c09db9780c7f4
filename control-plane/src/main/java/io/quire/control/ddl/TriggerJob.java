package io.quire.control.ddl;

import io.quire.control.inspect.PendingTrigger;
import io.quire.control.inspect.StubTables;
import io.quire.control.job.RunningJob;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.CheckNames;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.OwnNames;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * The steps of CREATE and DROP TRIGGER, while no gateway serves the table. If they stop half way,
 * the table takes no writes until DROP TRIGGER has cleared the trigger away. Calls block.
 */
public final class TriggerJob {
  /** Runs a client's CREATE TRIGGER, under that client's variables. */
  public interface Definition {
    void createOnStub();

    void createOn(PhysicalTable table);
  }

  private final TableRule rule;
  private final RunningJob job;
  private final AdminConnection home;
  private final StubTables stubs;

  TriggerJob(ShardMap map, TableRule rule, RunningJob job) {
    this.rule = rule;
    this.job = job;
    this.home = job.connections().to(map.home());
    this.stubs = new StubTables(map, job.connections());
  }

  /** Like a constraint's, a trigger's name is unique in its database. A stored format. */
  public static String nameOn(PhysicalTable table, TableRule rule, String trigger) {
    return new CheckNames(rule.name(), table.name()).physical(trigger.toLowerCase(Locale.ROOT));
  }

  /** A trigger's local variables take the default collation of its own database. */
  public void requireHomesCollation() {
    String sql = "SELECT @@collation_database";
    String wanted = home.value(sql);
    for (Database shard :
        rule.physical().stream().map(PhysicalTable::database).distinct().toList()) {
      if (!job.connections().to(shard).value(sql).equals(wanted)) {
        throw Errors.unsupported(
            "a trigger with DECLARE while shard "
                + shard.label()
                + " has another default collation than home",
            "Give its database the collation " + wanted + ".");
      }
    }
  }

  public void create(String name, Definition definition) {
    requireNoOther("");
    if (!new Dictionary(home).triggersNamed(List.of(name)).isEmpty()) {
      // MySQL refuses it, or notes it after IF NOT EXISTS.
      definition.createOnStub();
      return;
    }
    new PendingTrigger("CREATE TRIGGER " + name, name).record(job, rule);
    List<PhysicalTable> reached = new ArrayList<>();
    try {
      definition.createOnStub();
      for (PhysicalTable table : rule.physical()) {
        reached.add(table);
        definition.createOn(table);
        job.stepDone();
      }
    } catch (RuntimeException failure) {
      remove(name, reached);
      throw failure;
    }
    job.end();
    putGuardLast();
  }

  public void drop(String name) {
    requireNoOther(name);
    new PendingTrigger("DROP TRIGGER " + name, name).record(job, rule);
    remove(name, rule.physical());
  }

  private void remove(String name, List<PhysicalTable> tables) {
    for (PhysicalTable table : tables) {
      dropIfOn(job.connections().to(table.database()), table.name(), nameOn(table, rule, name));
    }
    dropIfOn(home, rule.name(), name);
    job.end();
  }

  /** Another table may have a trigger of that name, which is then what stopped the CREATE. */
  private static void dropIfOn(AdminConnection connection, String table, String trigger) {
    if (new Dictionary(connection)
        .triggersNamed(List.of(trigger)).stream()
            .anyMatch(each -> each.table().equalsIgnoreCase(table))) {
      connection.execute("DROP TRIGGER IF EXISTS " + SqlBuilder.quoted(trigger));
    }
  }

  /** So that the user's triggers have the ACTION_ORDER that they would have on one MySQL. */
  private void putGuardLast() {
    dropIfOn(home, rule.name(), OwnNames.trigger("shell", rule.name()));
    stubs.guard(rule.name());
  }

  private void requireNoOther(String name) {
    PendingTrigger pending = PendingTrigger.read(home, rule.name()).orElse(null);
    if (pending != null && !pending.trigger().equalsIgnoreCase(name)) {
      throw Errors.tableUnavailable(
          rule.name(), pending.statement() + " stopped half way. Send DROP TRIGGER first.");
    }
  }
}
