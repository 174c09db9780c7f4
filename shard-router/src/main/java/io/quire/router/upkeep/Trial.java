package io.quire.router.upkeep;

import static java.util.Objects.requireNonNull;

import io.quire.router.admin.AdminConnection;
import io.quire.router.admin.AdminConnections;
import io.quire.router.admin.OwnNames;
import io.quire.router.error.Errors;
import io.quire.router.map.Database;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.TableRule;
import io.quire.router.schema.TableSchema;
import io.quire.router.sql.SqlBuilder;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Consumer;

/** Tries a definition or an alteration on an empty table, so that MySQL tells what it does. */
final class Trial {
  private static final String TABLE = OwnNames.PREFIX + "_trial";

  private Trial() {}

  /** The shape that the table would have. A statement that is wrong gets MySQL's own error. */
  static Shape of(
      TableRule rule,
      PhysicalTable table,
      Shape now,
      Alteration.Sender sender,
      AdminConnections connections) {
    AdminConnection shard = connections.to(table.database());
    CheckNames theirs = new CheckNames(rule.name(), table.name());
    CheckNames ours = new CheckNames(rule.name(), TABLE);
    begin(shard);
    try {
      shard.execute("CREATE TABLE " + TABLE + " LIKE " + SqlBuilder.quoted(table.name()));
      // LIKE gives the checks new names, by which the statement would not find them.
      for (String name : shape(shard, ours).checks().keySet()) {
        shard.execute("ALTER TABLE " + TABLE + " DROP CONSTRAINT " + SqlBuilder.quoted(name));
      }
      Set<String> checks = new HashSet<>();
      now.checks()
          .forEach(
              (name, definition) -> {
                String own = ours.physical(theirs.logical(name));
                checks.add(own);
                shard.execute(
                    "ALTER TABLE %s ADD CONSTRAINT %s %s"
                        .formatted(TABLE, SqlBuilder.quoted(own), definition));
              });
      sender.send(
          new Alteration.Target(
              Alteration.Role.TRIAL, new PhysicalTable(table.database(), TABLE), checks, false));
      return shape(shard, ours);
    } finally {
      end(shard);
    }
  }

  /** The schema of the table that a definition makes. */
  static TableSchema ofNew(
      Database database, Consumer<PhysicalTable> definition, AdminConnections connections) {
    AdminConnection shard = connections.to(database);
    begin(shard);
    try {
      definition.accept(new PhysicalTable(database, TABLE));
      return requireNonNull(new SchemaReader().read(shard, TABLE));
    } finally {
      end(shard);
    }
  }

  /** Drops the copy, which a gateway that died may have left. */
  static void clear(AdminConnection shard) {
    if (shard.has(TABLE) && shard.tryLock(TABLE, 0)) {
      end(shard);
    }
  }

  /** A {@link Rehearsal} does not take turns with schema changes, so the table has its own lock. */
  private static void begin(AdminConnection shard) {
    if (!shard.tryLock(TABLE, AdminConnection.LOCK_WAIT_SECONDS)) {
      throw Errors.busy("Another change is being tried in " + shard.database().label());
    }
    drop(shard);
  }

  private static void end(AdminConnection shard) {
    drop(shard);
    shard.unlock(TABLE);
  }

  private static void drop(AdminConnection shard) {
    if (shard.has(TABLE)) {
      shard.execute("DROP TABLE IF EXISTS " + TABLE);
    }
  }

  private static Shape shape(AdminConnection shard, CheckNames names) {
    return Shape.read(shard, names, requireNonNull(new SchemaReader().read(shard, TABLE)));
  }
}
