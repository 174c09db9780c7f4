package io.quire.router.move;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.metadata.ServerState;
import io.vertx.core.Vertx;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One server's counts of the commits that moved rows out of a table's physical tables there. A row
 * counts in the same slot wherever it lies. The table is a stored format.
 *
 * @param database that of the table's first physical table on the server
 */
public record MoveCounters(Database database, String table) {
  public static final int SLOTS = 256;

  private static final Logger LOG = LoggerFactory.getLogger(MoveCounters.class);

  /** Whoever locks the counters of several tables or servers goes in this order. */
  public static final Comparator<MoveCounters> LOCK_ORDER =
      Comparator.comparing((MoveCounters each) -> each.database.label())
          .thenComparing(MoveCounters::table);

  public static MoveCounters of(TableRule rule, Server server) {
    return new MoveCounters(
        rule.physical().stream()
            .filter(each -> each.server().equals(server))
            .findFirst()
            .orElseThrow()
            .database(),
        rule.name());
  }

  /** The databases that keep the counters of a map's tables, in a gateway that writes. */
  public static List<Database> databases(ShardMap map) {
    return map.tables().values().stream()
        .filter(rule -> !map.readOnly() && rule.shardKey() != null && rule.physical().size() > 1)
        .flatMap(rule -> rule.physical().stream().map(each -> of(rule, each.server()).database))
        .distinct()
        .toList();
  }

  /**
   * Blocks. A transaction cannot write a table that is younger than its snapshot, so the first move
   * would be too late to make these.
   */
  public static void createTables(ShardMap map, Vertx vertx) {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      for (Database database : databases(map)) {
        try {
          AdminConnection shard = connections.to(database);
          if (!ServerState.isReadOnly(shard)) {
            new MetadataStore(shard).create(List.of(MetadataTable.MOVES));
          }
        } catch (SqlError failure) {
          LOG.warn(
              "Cannot create {} in {}, which an UPDATE of a shard key needs. {}",
              MetadataTable.MOVES,
              database.label(),
              failure.getMessage());
        }
      }
    }
  }

  /** Blocks. Removes all of a table's, also from a shard that is no longer a server's first. */
  public static void remove(TableRule rule, AdminConnections connections) {
    for (Database database :
        rule.physical().stream().map(PhysicalTable::database).distinct().toList()) {
      MetadataStore store = new MetadataStore(connections.to(database));
      store.remove(MetadataTable.MOVES, rule.name());
      store.dropIfEmpty(MetadataTable.MOVES);
    }
  }

  /** Takes the constants that tell a row from others. */
  public static int slotOf(List<String> identity) {
    return Math.floorMod(String.join(",", identity).hashCode(), SLOTS);
  }

  public Server server() {
    return database.server();
  }

  /** A row for each slot, with its count. There are none until a row is about to move. */
  public String readSql() {
    return "SELECT slot, moves FROM " + name() + MetadataTable.MOVES.where(table);
  }

  public String incrementSql(BitSet slots) {
    return "UPDATE "
        + name()
        + " FORCE INDEX (PRIMARY) SET moves = moves + 1"
        + MetadataTable.MOVES.where(table)
        + slots.stream().mapToObj(Integer::toString).collect(joining(", ", " AND slot IN (", ")"));
  }

  /** Blocks. Inserting a row that is there would wait for a commit that has it locked. */
  void create(AdminConnections connections) {
    MetadataStore store = new MetadataStore(connections.to(database));
    if (store.rows(MetadataTable.MOVES, readSql()).size() < SLOTS) {
      store.write(
          MetadataTable.MOVES,
          IntStream.range(0, SLOTS)
              .mapToObj(slot -> "(" + SqlBuilder.literal(table) + ", " + slot + ")")
              .collect(
                  joining(
                      ", ", "INSERT IGNORE INTO " + name() + " (table_name, slot) VALUES ", "")));
    }
  }

  private String name() {
    return SqlBuilder.quoted(database.name()) + "." + MetadataTable.MOVES;
  }
}
