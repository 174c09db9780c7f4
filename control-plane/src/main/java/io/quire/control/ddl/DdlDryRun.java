package io.quire.control.ddl;

import static java.util.Objects.requireNonNull;

import io.quire.control.inspect.DryRunTable;
import io.quire.control.inspect.SchemaFingerprint;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.CheckNames;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.schema.TableSchema;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/** Tries a definition or an alteration on an empty table, so that MySQL tells what it does. */
final class DdlDryRun {
  private DdlDryRun() {}

  /**
   * The fingerprint that the table would have. A statement that is wrong gets MySQL's own error.
   */
  static SchemaFingerprint of(
      TableRule rule,
      PhysicalTable table,
      SchemaFingerprint now,
      Alteration.Sender sender,
      AdminConnections connections) {
    AdminConnection shard = connections.to(table.database());
    CheckNames theirs = new CheckNames(rule.name(), table.name());
    CheckNames ours = new CheckNames(rule.name(), DryRunTable.NAME);
    DryRunTable.begin(shard);
    try {
      shard.execute(
          "CREATE TABLE " + DryRunTable.NAME + " LIKE " + SqlBuilder.quoted(table.name()));
      // LIKE gives the checks new names, by which the statement would not find them.
      for (String name : fingerprint(shard, ours).checks().keySet()) {
        shard.execute(
            "ALTER TABLE " + DryRunTable.NAME + " DROP CONSTRAINT " + SqlBuilder.quoted(name));
      }
      Set<String> checks = new HashSet<>();
      now.checks()
          .forEach(
              (name, definition) -> {
                String own = ours.physical(theirs.logical(name));
                checks.add(own);
                shard.execute(
                    "ALTER TABLE %s ADD CONSTRAINT %s %s"
                        .formatted(DryRunTable.NAME, SqlBuilder.quoted(own), definition));
              });
      sender.send(
          new Alteration.Target(
              Alteration.Role.DRY_RUN,
              new PhysicalTable(table.database(), DryRunTable.NAME),
              checks,
              false));
      return fingerprint(shard, ours);
    } finally {
      DryRunTable.end(shard);
    }
  }

  /** The schema of the table that a definition makes. */
  static TableSchema ofNew(
      Database database, Consumer<PhysicalTable> definition, AdminConnections connections) {
    AdminConnection shard = connections.to(database);
    DryRunTable.begin(shard);
    try {
      definition.accept(new PhysicalTable(database, DryRunTable.NAME));
      return requireNonNull(new Dictionary(shard).schema(DryRunTable.NAME));
    } finally {
      DryRunTable.end(shard);
    }
  }

  private static SchemaFingerprint fingerprint(AdminConnection shard, CheckNames names) {
    return SchemaFingerprint.read(
        shard, names, requireNonNull(new Dictionary(shard).schema(DryRunTable.NAME)));
  }
}
