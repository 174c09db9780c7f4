package io.quire.control.tracker;

import io.quire.control.inspect.Advice;
import io.quire.control.inspect.LayoutCheck;
import io.quire.control.inspect.SchemaLoader;
import io.quire.control.inspect.StubTables;
import io.quire.control.inspect.TableReader;
import io.quire.control.lease.JobLocks;
import io.quire.control.lease.Lease;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableRegistry;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.MapException;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.schema.TableSchema;
import io.vertx.core.Vertx;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads a table again after one of its physical tables has got a new definition. Calls block. */
record SchemaRefresher(Vertx vertx, ShardMap map, LiveCatalog live) {
  private static final Logger LOG = LoggerFactory.getLogger(SchemaRefresher.class);

  /** Says whether the catalog is now right about these physical tables. If not, ask again. */
  boolean follow(TableRule rule, List<PhysicalTable> changed) {
    Catalog before = live.current();
    ShardedTable served = before.isWithheld(rule) ? null : before.find(rule);
    if (!before.exists(rule.name())) {
      return true;
    }
    // A change that a gateway is making ends with a schema load of its own.
    if (served == null
        ? live.isChanging() || !live.listener().isLevel()
        : served.change() != null && !served.hasDrifted()) {
      return false;
    }
    try (AdminConnections connections = new AdminConnections(vertx)) {
      return (served != null && isAsServed(served, changed, connections))
          || reload(rule, before, connections);
    } catch (SqlError error) {
      LOG.debug("Could not read {} again: {}", rule.name(), error.getMessage());
      return false;
    }
  }

  private boolean isAsServed(
      ShardedTable served, List<PhysicalTable> changed, AdminConnections connections) {
    Map<PhysicalTable, TableSchema> found = Dictionary.schemas(changed, connections);
    for (TableShard part : served.parts()) {
      if (changed.contains(part.table()) && !part.schema().equals(found.get(part.table()))) {
        return false;
      }
    }
    if (!served.triggers().equals(new TableReader(map, connections).triggers(served.rule()))) {
      return false;
    }
    // Defaults show only here. Uninstall leaves no stub, and none is to be made.
    TableSchema stub =
        served.isBroadcast() ? null : new TableReader(map, connections).stub(served.name());
    return stub == null || new StubTables(map, connections).matches(served, stub);
  }

  /** As {@link #follow}, for a table that is known to have changed. */
  boolean reload(TableRule rule, Catalog before, AdminConnections connections) {
    if (new LayoutCheck(map, connections).differs(rule)) {
      return true;
    }
    AdminConnection home = connections.to(map.home());
    SchemaLoader loader = SchemaLoader.of(map, connections);
    // The lock ends with the connection.
    boolean alone =
        Lease.SCHEMA_LOCK.tryAcquire(home, 0) != null && !JobLocks.of(rule.name()).isTaken(home);
    TableStatus finding;
    try {
      finding = loader.examine(List.of(rule)).get(0);
    } catch (MapException unfit) {
      finding = new TableStatus(rule, null, unfit.forClients(), false);
    }
    ShardedTable table = finding.table();
    if (!live.replace(before, finding)) {
      return false;
    }
    report(finding, before);
    if (table == null || !new TableRegistry(home).read().containsKey(rule.name())) {
      return true;
    }
    if (alone && (table.change() == null || table.hasDrifted())) {
      loader.settle(List.of(finding));
    }
    return alone;
  }

  private static void report(TableStatus finding, Catalog before) {
    TableRule rule = finding.rule();
    ShardedTable table = finding.table();
    ShardedTable old = before.find(rule);
    if (table == null) {
      if (!before.isWithheld(rule)) {
        LOG.warn(
            "{} is not served: {}",
            rule.name(),
            Objects.requireNonNullElse(finding.obstacle(), "its physical tables are gone."));
      }
    } else if (table.hasDrifted() && (old == null || !old.hasDrifted())) {
      Advice.onChange(table).forEach(LOG::warn);
    } else if (old == null || !old.schema().equals(table.schema())) {
      LOG.info("{} was changed behind the gateway, and is served as it now is", rule.name());
    }
  }
}
