package io.quire.control.lease;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.OwnNames;
import io.quire.router.txn.PeerGateway;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Home's list of the gateways that may hold a lease. Its layout is a stored format. A gateway that
 * reloads its map is two instances for a while, with one number.
 */
public final class GatewayRegistry {
  /** How many gateways can have a number at once. */
  public static final int NUMBERS = 512;

  private static final String TABLE = OwnNames.PREFIX + "_gateways";
  private static final Duration PATIENCE = Lease.TERM;
  private static final String DEFINITION =
      """
      CREATE TABLE IF NOT EXISTS _quire_gateways (
        instance BIGINT NOT NULL PRIMARY KEY,
        number INT NOT NULL,
        process VARCHAR(128) CHARACTER SET ascii NOT NULL,
        joined_at BIGINT NOT NULL,
        seen BIGINT NOT NULL,
        fenced VARCHAR(64) CHARACTER SET ascii NOT NULL,
        roles BIGINT NOT NULL DEFAULT 0,
        table_locks MEDIUMTEXT CHARACTER SET utf8mb4,
        CONSTRAINT _quire_older_releases_cannot_join CHECK (roles > 0)
      ) ENGINE=InnoDB""";

  /** What format 1 lacks. The check keeps its gateways out, since their commits wait for nobody. */
  private static final String UPGRADE =
      "ALTER TABLE _quire_gateways ADD roles BIGINT NOT NULL DEFAULT 0, ADD table_locks MEDIUMTEXT CHARACTER SET utf8mb4, ADD CONSTRAINT _quire_older_releases_cannot_join CHECK (roles > 0)";

  /** One instance's row, and the total of the notices at the same moment. */
  record Standing(
      long total, long seen, boolean fenced, String tableLocks, List<PeerGateway> peers) {}

  private final AdminConnection home;
  private final long instance;

  GatewayRegistry(AdminConnection home, long instance) {
    this.home = home;
    this.instance = instance;
  }

  /** Gateways that still run then look at home before each statement. */
  public static void uninstall(AdminConnection home) {
    home.execute(
        "DROP TABLE IF EXISTS " + TABLE + ", " + SchemaEventLog.TABLE + ", " + ClusterKey.TABLE);
  }

  boolean hasOthers() {
    try {
      return !home.rows("SELECT 1 FROM " + TABLE + " WHERE instance <> " + instance + " LIMIT 1")
          .isEmpty();
    } catch (SqlError error) {
      if (error.code() == SqlError.NO_SUCH_TABLE) {
        return false;
      }
      throw error;
    }
  }

  /** Spares the next change the wait for a gateway that was killed on this machine. */
  void removeEnded() {
    if (hasOthers()) {
      for (AdminConnection.Row row : home.rows("SELECT instance, process FROM " + TABLE)) {
        if (ProcessName.hasEnded(row.text(1))) {
          new GatewayRegistry(home, row.number(0)).leave();
        }
      }
    }
  }

  void create() {
    if (!home.has(TABLE) || !home.has(SchemaEventLog.TABLE)) {
      home.execute(SchemaEventLog.DEFINITION);
      home.execute(DEFINITION);
    }
  }

  /** Whether the table is there, in format 1. */
  public static boolean isOutdated(AdminConnection home) {
    return home.has(TABLE)
        && home.rows("SHOW COLUMNS FROM " + TABLE + " WHERE Field = 'roles'").isEmpty();
  }

  /** For a table without rows. */
  void upgrade() {
    home.execute(UPGRADE);
  }

  /** How many gateways are listed, those that were killed and not yet removed among them. */
  public static int count(AdminConnection home) {
    return home.has(TABLE)
        ? Integer.parseInt(home.value("SELECT COUNT(DISTINCT number) FROM " + TABLE))
        : 0;
  }

  /** The lowest number that no gateway has, or -1. */
  int freeNumber() {
    BitSet taken = new BitSet();
    home.rows("SELECT number FROM " + TABLE).forEach(row -> taken.set((int) row.number(0)));
    return taken.nextClearBit(0) < NUMBERS ? taken.nextClearBit(0) : -1;
  }

  /** Removes those who hold no lease on any shard. One that comes back must join anew. */
  void removeFenced(String everywhere) {
    home.execute("DELETE FROM " + TABLE + " WHERE fenced = '" + everywhere + "'");
  }

  void join(int number, Set<PeerGateway.Role> roles) {
    home.execute(
        "INSERT INTO %s (instance, number, process, joined_at, seen, fenced, roles) VALUES (%s, %s, '%s', UNIX_TIMESTAMP(), -1, '', %s)"
            .formatted(TABLE, instance, number, ProcessName.own(), PeerGateway.Role.encode(roles)));
  }

  void leave() {
    home.rows("DELETE FROM " + TABLE + " WHERE instance = " + instance, PATIENCE);
  }

  /** Null if this instance is not on the roll. */
  @Nullable Standing standing() {
    AdminConnection.Row own = null;
    List<PeerGateway> peers = new ArrayList<>();
    for (AdminConnection.Row row :
        home.rows(
            "SELECT (%s), seen, fenced, instance, number, roles, COALESCE(table_locks, '') FROM %s ORDER BY instance"
                .formatted(SchemaEventLog.TOTAL, TABLE),
            PATIENCE)) {
      if (row.number(3) == instance) {
        own = row;
      } else {
        peers.add(
            new PeerGateway(
                row.number(3),
                (int) row.number(4),
                PeerGateway.Role.decode(row.number(5)),
                row.text(6)));
      }
    }
    return own == null
        ? null
        : new Standing(
            own.number(0), own.number(1), !own.text(2).isEmpty(), own.text(6), List.copyOf(peers));
  }

  void publish(String tableLocks) {
    home.rows(
        "UPDATE %s SET table_locks = %s WHERE instance = %s"
            .formatted(TABLE, SqlBuilder.literal(tableLocks), instance),
        PATIENCE);
  }

  void acknowledge(long total) {
    home.rows(
        "UPDATE %s SET seen = %s, fenced = '' WHERE instance = %s"
            .formatted(TABLE, total, instance),
        PATIENCE);
  }

  /** The numbers of the others that have not read this far, and may still hold a lease. */
  List<String> behind(long total, String fence) {
    return home
        .rows("SELECT number FROM " + TABLE + whereBehind(total) + " AND fenced <> '" + fence + "'")
        .stream()
        .map(row -> row.text(0))
        .toList();
  }

  /** Records that those who have not read this far have lost their leases. */
  void markFenced(long total, String fence) {
    home.execute("UPDATE " + TABLE + " SET fenced = '" + fence + "'" + whereBehind(total));
  }

  private String whereBehind(long total) {
    return " WHERE instance <> " + instance + " AND seen < " + total;
  }
}
