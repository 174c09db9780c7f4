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
 * <p>From three servers on, each slot also has a <em>sum</em>. A transaction changes the sums of
 * its servers by random numbers whose XOR is 0, so only a part of a commit changes the XOR of all
 * sums.
 *
 * @param id the same on every gateway, whatever host names their maps use. Whoever locks commit
 *     records on several servers goes in its order.
 */
public record XaParticipant(Database database, long id) {

  /** So many commits can be under way between two servers at once. */
  public static final int SLOTS = 32;

  /** What the rows of sums have in place of a peer's id. */
  public static final long SUM = -1;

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

  /** Its sums, as the records of a participant with the one peer {@link #SUM}. */
  public XaParticipant sums() {
    return new XaParticipant(database, ~id);
  }

  String insertSql(long peer) {
    return IntStream.range(0, SLOTS)
        .mapToObj(slot -> "(" + id + ", " + peer + ", " + slot + ")")
        .collect(
            joining(", ", "INSERT IGNORE INTO " + table() + " (site, peer, lane) VALUES ", ""));
  }

  /** A row for each peer: its id, and a digest of all slots. */
  public String digestSql() {
    return digestSql("site = " + id);
  }

  /** The same for these peers alone. */
  public String digestSql(Collection<Long> peers) {
    return digestSql("site = " + id + " AND peer IN (" + others(peers) + ")");
  }

  /** The same with a row for its sums. */
  public String digestWithSumsSql() {
    return digestSql("site IN (" + ~id + ", " + id + ")");
  }

  private String digestSql(String condition) {
    return "SELECT peer, BIT_XOR(transaction_id) FROM "
        + table()
        + " WHERE "
        + condition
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
        + " WHERE "
        + keys(peers, slots)
        + " LIMIT 1 LOCK IN SHARE MODE";
  }

  /**
   * Writes a transaction's commit records for its other participants.
   *
   * @param serverIds by participant, the {@code server_id} of the server that has the transaction's
   *     part
   * @param share what changes the slot's sum, or 0 to leave that alone
   */
  public String writeSql(Map<Long, Long> serverIds, int slot, long transaction, long share) {
    StringJoiner peerServer = new StringJoiner(" ", "CASE peer ", " ELSE 0 END");
    serverIds.forEach((site, server) -> peerServer.add("WHEN " + site + " THEN " + server));
    return "UPDATE "
        + table()
        + " FORCE INDEX (PRIMARY) SET transaction_id = "
        + (share == 0
            ? String.valueOf(transaction)
            : "IF(site < 0, transaction_id ^ " + share + ", " + transaction + ")")
        + ", holder = "
        + peerServer
        + " << 32 | CONNECTION_ID() & 4294967295"
        + " WHERE "
        + keys(serverIds.keySet(), List.of(slot))
        + (share == 0 ? "" : " OR " + sums().keys(List.of(SUM), List.of(slot)));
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

  private String others(Collection<Long> peers) {
    return peers.stream().filter(peer -> peer != id).map(String::valueOf).collect(joining(", "));
  }

  /** It names only rows that exist, since MySQL would lock the gap in place of any other. */
  private String keys(Collection<Long> peers, Collection<Integer> slots) {
    return "site = "
        + id
        + " AND peer IN ("
        + others(peers)
        + ") AND lane IN ("
        + slots.stream().map(String::valueOf).collect(joining(", "))
        + ")";
  }

  private String table() {
    return SqlBuilder.quoted(database.name()) + "." + MetadataTable.COMMIT_RECORDS;
  }
}
