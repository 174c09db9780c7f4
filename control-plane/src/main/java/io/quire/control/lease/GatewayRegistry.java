package io.quire.control.lease;

import static io.quire.router.metadata.MetadataTable.GATEWAYS;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.Timeouts;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.txn.PeerGateway;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Home's list of the gateways that may hold a lease. Its layout is a stored format. A gateway that
 * reloads its map is two instances for a while, with one number.
 */
public final class GatewayRegistry {
  /** How many gateways can have a number at once. */
  public static final int NUMBERS = 512;

  private static final Duration PATIENCE = Timeouts.DEFAULT.leaseTerm();

  /** One instance's row, and the total of the notices at the same moment. */
  record Standing(
      long total, long seen, boolean fenced, String tableLocks, List<PeerGateway> peers) {}

  private final AdminConnection home;
  private final MetadataStore store;
  private final long instance;

  GatewayRegistry(AdminConnection home, long instance) {
    this.home = home;
    this.store = new MetadataStore(home);
    this.instance = instance;
  }

  boolean hasOthers() {
    return !store
        .rows(GATEWAYS, "SELECT 1 FROM " + GATEWAYS + " WHERE instance <> " + instance + " LIMIT 1")
        .isEmpty();
  }

  /** Spares the next change the wait for a gateway that was killed on this machine. */
  void removeEnded() {
    if (hasOthers()) {
      for (AdminConnection.Row row : home.rows("SELECT instance, process FROM " + GATEWAYS)) {
        if (ProcessName.hasEnded(row.text(1))) {
          new GatewayRegistry(home, row.number(0)).leave();
        }
      }
    }
  }

  void create() {
    store.create(List.of(MetadataTable.NOTICES, GATEWAYS));
  }

  /** Whether the table is there, in format 1. */
  public static boolean isOutdated(AdminConnection home) {
    return new MetadataStore(home).isOutdated(GATEWAYS);
  }

  /** For a table without rows. */
  void upgrade() {
    store.migrate(GATEWAYS);
  }

  /** How many gateways are listed, those that were killed and not yet removed among them. */
  public static int count(AdminConnection home) {
    return new MetadataStore(home).rows(GATEWAYS, "SELECT DISTINCT number FROM " + GATEWAYS).size();
  }

  /** The lowest number that no gateway has, or -1. */
  int freeNumber() {
    BitSet taken = new BitSet();
    home.rows("SELECT number FROM " + GATEWAYS).forEach(row -> taken.set((int) row.number(0)));
    return taken.nextClearBit(0) < NUMBERS ? taken.nextClearBit(0) : -1;
  }

  /** The instances that no change has gone on without. */
  Set<Long> unfenced() {
    return store.rows(GATEWAYS, "SELECT instance FROM " + GATEWAYS + " WHERE fenced = ''").stream()
        .map(row -> row.number(0))
        .collect(Collectors.toSet());
  }

  /** Removes those who hold no lease on any shard. One that comes back must join anew. */
  void removeFenced(String everywhere) {
    home.execute("DELETE FROM " + GATEWAYS + " WHERE fenced = '" + everywhere + "'");
  }

  void join(int number, Set<PeerGateway.Role> roles) {
    home.execute(
        "INSERT INTO %s (instance, number, process, joined_at, seen, fenced, roles) VALUES (%s, %s, '%s', UNIX_TIMESTAMP(), -1, '', %s)"
            .formatted(
                GATEWAYS, instance, number, ProcessName.own(), PeerGateway.Role.encode(roles)));
  }

  void leave() {
    home.rows("DELETE FROM " + GATEWAYS + " WHERE instance = " + instance, PATIENCE);
  }

  /** Null if this instance is not registered. */
  @Nullable Standing standing() {
    AdminConnection.Row own = null;
    List<PeerGateway> peers = new ArrayList<>();
    for (AdminConnection.Row row :
        home.rows(
            "SELECT (%s), seen, fenced, instance, number, roles, COALESCE(table_locks, '') FROM %s ORDER BY instance"
                .formatted(SchemaEventLog.TOTAL, GATEWAYS),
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
            .formatted(GATEWAYS, SqlBuilder.literal(tableLocks), instance),
        PATIENCE);
  }

  void acknowledge(long total) {
    home.rows(
        "UPDATE %s SET seen = %s, fenced = '' WHERE instance = %s"
            .formatted(GATEWAYS, total, instance),
        PATIENCE);
  }

  /** The numbers of the others that have not read this far, and may still hold a lease. */
  List<String> behind(long total, String fence) {
    return home
        .rows(
            "SELECT number FROM "
                + GATEWAYS
                + whereBehind(total)
                + " AND fenced <> '"
                + fence
                + "'")
        .stream()
        .map(row -> row.text(0))
        .toList();
  }

  /** Records that those who have not read this far have lost their leases. */
  void markFenced(long total, String fence) {
    home.execute("UPDATE " + GATEWAYS + " SET fenced = '" + fence + "'" + whereBehind(total));
  }

  private String whereBehind(long total) {
    return " WHERE instance <> " + instance + " AND seen < " + total;
  }
}
