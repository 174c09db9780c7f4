package io.quire.router.sequence;

import static io.quire.router.metadata.MetadataTable.IDS;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataStore;
import java.math.BigInteger;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Home's record of where each table's next block starts. Its layout is a stored format. */
public final class IdRecords {
  /** From SHOW CREATE TABLE, since information_schema may give a day-old value. */
  private static final Pattern COUNTER =
      Pattern.compile("(\n\\)[^\n']*? ENGINE=\\w+)(?: AUTO_INCREMENT=(\\d+))?");

  private final AdminConnection home;
  private final MetadataStore store;

  public IdRecords(AdminConnection home) {
    this.home = home;
    this.store = new MetadataStore(home);
  }

  /** The least id above all that any of a table's physical tables has seen, committed or not. */
  static BigInteger highestCounter(TableRule rule, AdminConnections connections) {
    BigInteger highest = BigInteger.ONE;
    for (PhysicalTable table : rule.physical()) {
      String definition = new Dictionary(connections.to(table.database())).definition(table.name());
      highest = highest.max(counterIn(definition));
    }
    return highest;
  }

  /** The next id in what SHOW CREATE TABLE gives. */
  public static BigInteger counterIn(String definition) {
    Matcher counter = COUNTER.matcher(definition);
    return counter.find() && counter.group(2) != null
        ? new BigInteger(counter.group(2))
        : BigInteger.ONE;
  }

  /** What SHOW CREATE TABLE would give with this next id. */
  public static String withCounter(String definition, BigInteger next) {
    return COUNTER
        .matcher(definition)
        .replaceFirst(next.equals(BigInteger.ONE) ? "$1" : "$1 AUTO_INCREMENT=" + next);
  }

  /** A query for where a table's next block starts. */
  public static String nextSql(String table) {
    return "SELECT next_id FROM " + IDS + IDS.where(table);
  }

  /** Makes a table's record if it has none, and moves it up to this id. */
  void raise(String table, BigInteger least) {
    read(table, "");
    store.migrate(IDS);
    store.write(
        IDS,
        "INSERT INTO %s (table_name, format_version, next_id) VALUES (%s, %s, %s) ON DUPLICATE KEY UPDATE next_id = GREATEST(next_id, %4$s)"
            .formatted(IDS, SqlBuilder.literal(table), IDS.format(), least));
  }

  /**
   * Names this server and this making of the table. A promotion or a restore changes one of them.
   */
  String origin(String server) {
    return server
        + " "
        + new Dictionary(home)
            .createTimes(List.of(home.database()), List.of(IDS.toString()))
            .of(home.database(), IDS.toString());
  }

  /** Whether the last block of a table was recorded under another origin. */
  boolean hasMoved(String table, String origin) {
    String recorded = home.value("SELECT written_on FROM " + IDS + IDS.where(table));
    return !recorded.isEmpty() && !recorded.equals(origin);
  }

  /** Only while the record is locked, and is to be left past all ids in use. */
  void noteBlock(String table, String origin, BigInteger generatedBelow) {
    home.execute(
        "UPDATE %s SET written_on = %s, generated_below = %s%s"
            .formatted(IDS, SqlBuilder.literal(origin), generatedBelow, IDS.where(table)));
  }

  /** The end of the last block from which ids may be generated. Only while the record is locked. */
  BigInteger generatedBelow(String table) {
    return new BigInteger(
        home.value("SELECT CAST(generated_below AS CHAR) FROM " + IDS + IDS.where(table)));
  }

  boolean has(String table) {
    return read(table, "") != null;
  }

  /** Starts a transaction that holds a table's record, and gives its next id. */
  @Nullable BigInteger lock(String table) {
    home.execute("START TRANSACTION");
    return read(table, " FOR UPDATE");
  }

  /** Ends what {@link #lock} began. Null removes the record. */
  void commit(String table, @Nullable BigInteger next) {
    home.execute(
        (next == null ? "DELETE FROM " + IDS : "UPDATE " + IDS + " SET next_id = " + next)
            + IDS.where(table));
    home.execute("COMMIT");
  }

  private @Nullable BigInteger read(String table, String locking) {
    List<AdminConnection.Row> rows =
        store.read(IDS, "CAST(next_id AS CHAR)", IDS.where(table) + locking);
    return rows.isEmpty() ? null : new BigInteger(rows.get(0).text(0));
  }
}
