package io.quire.control.inspect;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ForeignKeyStore;
import io.quire.router.catalog.TableRegistry;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.TableSchema;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The part of {@code uninstall} that is about logical tables. Calls block. */
public record Uninstaller(ShardMap map, AdminConnections connections) {
  private static final List<MetadataTable> PER_TABLE =
      List.of(
          MetadataTable.TABLES,
          MetadataTable.JOBS,
          MetadataTable.CHANGES,
          MetadataTable.LAYOUTS,
          MetadataTable.WEIGHTS,
          MetadataTable.IDS);

  /** Removes what home holds for these tables, and no table that a user made or filled. */
  public void uninstall(Collection<TableRule> rules, Consumer<String> report) {
    MetadataStore home = new MetadataStore(connections.to(map.home()));
    Map<String, TableRegistry.Entry> entries = new TableRegistry(home.connection()).read();
    for (TableRule rule : rules) {
      // What a newer release wrote is refused.
      PER_TABLE.forEach(table -> home.read(table, "1", table.where(rule.name())));
      TableRegistry.Entry entry = entries.get(rule.name());
      if (entry != null) {
        if (!entry.adopted() && hasDefaultIds(rule)) {
          OriginMark.leave(rule, connections);
          report.accept(
              "%s: its comment keeps %s, so that ids stay unique if %s is served again."
                  .formatted(rule.physical().get(0), OriginMark.TEXT, rule.name()));
        }
        new TablePublisher(map, connections).forget(rule.name(), entry);
      }
      forgetForeignKeys(rule, home.connection(), report);
      PER_TABLE.forEach(table -> home.remove(table, rule.name()));
      rule.physical().stream()
          .map(PhysicalTable::database)
          .distinct()
          .forEach(database -> DryRunTable.clear(connections.to(database)));
    }
    new StubTables(map, connections).clearSpares();
    TableCopies.clear(home.connection());
    PER_TABLE.forEach(home::dropIfEmpty);
    home.dropIfEmpty(MetadataTable.FOREIGN_KEYS);
    if (home.isEmpty(MetadataTable.TABLES)) {
      // Gateways that still run then ask home before each statement.
      home.drop(MetadataTable.GATEWAYS, MetadataTable.NOTICES, MetadataTable.CLUSTER_KEY);
    }
  }

  private boolean hasDefaultIds(TableRule rule) {
    if (rule.ids() != null || rule.shardKey() == null) {
      return false;
    }
    PhysicalTable first = rule.physical().get(0);
    TableSchema schema = new Dictionary(connections.to(first.database())).schema(first.name());
    return schema != null && schema.columns().stream().anyMatch(Column::isAutoIncrement);
  }

  /** Nothing keeps them without a gateway, so the report has what it takes to add them again. */
  private static void forgetForeignKeys(
      TableRule rule, AdminConnection home, Consumer<String> report) {
    ForeignKeyStore store = new ForeignKeyStore(home);
    List<ForeignKey> all = store.read();
    Predicate<ForeignKey> goes =
        key -> key.child().equals(rule.name()) || key.parent().equals(rule.name());
    Map<String, List<ForeignKey>> left = new HashMap<>();
    for (ForeignKey key : all.stream().filter(goes).toList()) {
      report.accept(
          "%s: a foreign key is no longer kept. To restore it: ALTER TABLE %s ADD %s"
              .formatted(rule.name(), SqlBuilder.quoted(key.child()), key.definition()));
      left.put(
          key.child(),
          all.stream()
              .filter(goes.negate())
              .filter(each -> each.child().equals(key.child()))
              .toList());
    }
    store.write(left);
  }
}
