package io.quire.router.xa;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Hashes;
import io.quire.router.config.Database;
import io.quire.router.config.Server;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.metadata.MetadataTable;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;

/**
 * The database in which one server keeps its commit records, and the SQL for them. The table is a
 * stored format.
 *
 * <p>A <em>commit record</em> holds the id of the last transaction that wrote both this server and
 * a peer, in one of a few slots. The peer has the same commit record the other way round, and a
 * transaction changes both or neither.
 *
 * @param id the same on every gateway, whatever host names their maps use. Whoever locks commit
 *     records on several servers goes in its order.
 */
public record XaParticipant(Database database, long id) {

  /** So many commits can be under way between two servers at once. */
  public static final int SLOTS = 32;

  /** A client's sql_select_limit must not cut the commit records short. */
  private static final String ALL_ROWS = " LIMIT 1000000";

  /**
   * Home's name is part of the id so that a copy of a deployment never claims the original's
   * branches.
   */
  static XaParticipant of(long deployment, Database home, Database database) {
    return new XaParticipant(
        database,
        hash(deployment + "\0" + home.name() + "\0" + database.label() + "\0" + database.name()));
  }

  static long hash(String text) {
    return ByteBuffer.wrap(Hashes.sha256().digest(text.getBytes(UTF_8))).getLong() >>> 1;
  }

  public Server server() {
    return database.server();
  }

  String insertSql(XaParticipant peer) {
    return IntStream.range(0, SLOTS)
        .mapToObj(slot -> "(" + id + ", " + peer.id + ", " + slot + ")")
        .collect(
            joining(", ", "INSERT IGNORE INTO " + table() + " (site, peer, lane) VALUES ", ""));
  }

  /** A row for each peer: its id, and a digest of all slots. */
  public String digestSql() {
    return "SELECT peer, BIT_XOR(transaction_id) FROM "
        + table()
        + " WHERE site = "
        + id
        + " GROUP BY peer"
        + ALL_ROWS;
  }

  /** The least that opens a snapshot. */
  public String firstRecordSql() {
    return "SELECT lane FROM " + table() + " WHERE site = " + id + " LIMIT 1";
  }

  /** Rows that {@link CommitRecords#of} takes. */
  public String readSql() {
    return "SELECT peer, lane, transaction_id, holder FROM "
        + table()
        + " WHERE site = "
        + id
        + ALL_ROWS;
  }

  /** A row for each peer: its id, and a bit for each slot that no commit has locked. */
  public String freeSlotsSql() {
    return "SELECT peer, BIT_OR(1 << lane) FROM "
        + table()
        + " WHERE site = "
        + id
        + " GROUP BY peer"
        + ALL_ROWS
        + " /*!80000 FOR SHARE */ /*M! LOCK IN SHARE MODE */ SKIP LOCKED";
  }

  /**
   * Waits so long at most for the commits in these slots, and keeps further ones out. For a column
   * of the key, MySQL would scan the other slots too.
   */
  public String lockSql(Collection<Long> peers, Collection<Integer> slots, long millis) {
    return "SELECT /*+ MAX_EXECUTION_TIME("
        + millis
        + ") */ MAX(holder) FROM "
        + table()
        + " FORCE INDEX (PRIMARY)"
        + where(peers, slots)
        + " LIMIT 1 LOCK IN SHARE MODE";
  }

  /**
   * Writes a transaction's commit records for its other participants.
   *
   * @param serverIds by participant, the {@code server_id} of the server that has the transaction's
   *     part
   */
  public String writeSql(Map<Long, Long> serverIds, int slot, long transaction) {
    StringJoiner peerServer = new StringJoiner(" ", "CASE peer ", " END");
    serverIds.forEach((site, server) -> peerServer.add("WHEN " + site + " THEN " + server));
    return "UPDATE "
        + table()
        + " FORCE INDEX (PRIMARY) SET transaction_id = "
        + transaction
        + ", holder = "
        + peerServer
        + " << 32 | CONNECTION_ID() & 4294967295"
        + where(serverIds.keySet(), List.of(slot));
  }

  /**
   * Gives a row if one of these databases has commit records. Like any read of MySQL's dictionary,
   * it opens the transaction's snapshot.
   */
  public static String presenceSql(Collection<Database> databases) {
    return DictionaryQueries.presenceSql(MetadataTable.COMMIT_RECORDS, databases);
  }

  /** A commit of no meaning, which returns only when all that was visible before it is on disk. */
  public String flushSql() {
    return "INSERT INTO "
        + table()
        + " (site, peer, lane) VALUES ("
        + id
        + ", 0, 0) ON DUPLICATE KEY UPDATE holder = holder + 1";
  }

  public String clearSql() {
    return "DELETE FROM " + table() + " WHERE site = " + id;
  }

  /** Reads nothing and opens no snapshot. Fails in an XA branch that the server has given up. */
  public String probeSql() {
    return "SELECT 1 FROM " + table() + " LIMIT 0";
  }

  private String where(Collection<Long> peers, Collection<Integer> slots) {
    String ids =
        peers.stream().filter(peer -> peer != id).map(String::valueOf).collect(joining(", "));
    return " WHERE site = "
        + id
        + " AND peer IN ("
        + ids
        + ") AND lane IN ("
        + slots.stream().map(String::valueOf).collect(joining(", "))
        + ")";
  }

  private String table() {
    return SqlBuilder.quoted(database.name()) + "." + MetadataTable.COMMIT_RECORDS;
  }
}
