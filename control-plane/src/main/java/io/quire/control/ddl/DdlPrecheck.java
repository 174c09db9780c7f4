package io.quire.control.ddl;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.Catalog;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds out, before TRUNCATE or DROP touches the first physical table, that none would refuse it.
 *
 * @param lockSeconds how long to wait for each table
 * @param checksForeignKeys the client's {@code foreign_key_checks}
 */
public record DdlPrecheck(boolean drops, long lockSeconds, boolean checksForeignKeys) {
  private static final int CANNOT_TRUNCATE_PARENT = 1701;
  private static final int CANNOT_DROP_PARENT = 3730;

  /** It leaves the connections with the client's settings. */
  void obtain(TableRule rule, ShardMap map, AdminConnections connections) {
    List<PhysicalTable> tables = new ArrayList<>(rule.physical());
    if (drops && !rule.isBroadcast()) {
      tables.add(new PhysicalTable(map.home(), rule.name()));
    }
    obtain(tables, connections);
  }

  /** Returns once the transactions have ended that use this table, which may be a plain one. */
  public void awaitTransactions(String table, Catalog catalog, AdminConnections connections) {
    obtain(
        catalog.isMapped(table)
            ? catalog.rule(table).physical()
            : List.of(new PhysicalTable(catalog.map().home(), table)),
        connections);
  }

  private void obtain(List<PhysicalTable> tables, AdminConnections connections) {
    tables.stream()
        .map(PhysicalTable::database)
        .distinct()
        .forEach(
            database ->
                connections
                    .to(database)
                    .execute(
                        "SET lock_wait_timeout = "
                            + lockSeconds
                            + ", foreign_key_checks = "
                            + checksForeignKeys));
    tables.forEach(table -> awaitIdle(table, connections.to(table.database())));
  }

  /** Ask once any plain tables that the statement also drops are gone. */
  void requireUnreferenced(TableRule rule, AdminConnections connections) {
    if (!checksForeignKeys) {
      return;
    }
    Dictionary.namesByDatabase(rule.physical())
        .forEach(
            (database, tables) -> {
              List<Dictionary.ForeignKey> keys =
                  new Dictionary(connections.to(database)).foreignKeysTo(tables);
              if (!keys.isEmpty()) {
                throw TableErrors.stillReferenced(
                    drops ? CANNOT_DROP_PARENT : CANNOT_TRUNCATE_PARENT,
                    new PhysicalTable(database, keys.get(0).parent()).toString(),
                    keys.get(0).name());
              }
            });
  }

  /**
   * InnoDB ignores ENABLE KEYS, but only once it has the table to itself. LOCK TABLES would also
   * take the counter's tables, and so wait for the writers of every other table.
   */
  private static void awaitIdle(PhysicalTable table, AdminConnection shard) {
    try {
      shard.execute("ALTER TABLE " + SqlBuilder.quoted(table.name()) + " ENABLE KEYS");
    } catch (SqlError error) {
      if (error.code() != SqlError.NO_SUCH_TABLE) {
        throw error;
      }
    }
  }
}
