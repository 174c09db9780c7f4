package io.quire.router.upkeep;

import static java.util.Objects.requireNonNull;

import io.quire.router.admin.AdminConnection;
import io.quire.router.admin.AdminConnections;
import io.quire.router.admin.OwnNames;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.TableRule;
import io.quire.router.sql.SqlBuilder;
import java.util.HashSet;
import java.util.Set;

/** Tries an alteration on an empty copy of a physical table, so that MySQL tells what it does. */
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
    clear(shard);
    shard.execute("CREATE TABLE " + TABLE + " LIKE " + SqlBuilder.quoted(table.name()));
    try {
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
      clear(shard);
    }
  }

  /** Drops the copy, which a gateway that died may have left. */
  static void clear(AdminConnection shard) {
    if (shard.has(TABLE)) {
      shard.execute("DROP TABLE IF EXISTS " + TABLE);
    }
  }

  private static Shape shape(AdminConnection shard, CheckNames names) {
    return Shape.read(shard, names, requireNonNull(new SchemaReader().read(shard, TABLE)));
  }
}
