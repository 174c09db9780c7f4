package io.quire.router.sequence;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.OwnNames;
import io.quire.router.metadata.TableCreateTimes;
import java.math.BigInteger;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Home's record of where each table's next block starts. Its layout is a stored format. */
public final class IdRecords {
  private static final String TABLE = OwnNames.PREFIX + "_ids";
  private static final int FORMAT = 1;
  private static final int DUPLICATE_COLUMN = 1060;
  private static final String DEFINITION =
      """
      CREATE TABLE IF NOT EXISTS _quire_ids (
        table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL PRIMARY KEY,
        format_version INT NOT NULL,
        next_id DECIMAL(20) NOT NULL,
        written_on VARCHAR(100) NOT NULL DEFAULT ''
      ) ENGINE=InnoDB""";

  /** From SHOW CREATE TABLE, since information_schema may give a day-old value. */
  private static final Pattern COUNTER =
      Pattern.compile("(\n\\)[^\n']*? ENGINE=\\w+)(?: AUTO_INCREMENT=(\\d+))?");

  private final AdminConnection home;

  public IdRecords(AdminConnection home) {
    this.home = home;
  }

  /** The least id above all that any of a table's physical tables has seen, committed or not. */
  static BigInteger highestCounter(TableRule rule, AdminConnections connections) {
    BigInteger highest = BigInteger.ONE;
    for (PhysicalTable table : rule.physical()) {
      String definition =
          connections
              .to(table.database())
              .rows("SHOW CREATE TABLE " + SqlBuilder.quoted(table.name()))
              .get(0)
              .text(1);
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
    return "SELECT next_id FROM " + TABLE + of(table);
  }

  /** Makes a table's record if it has none, and moves it up to this id. */
  void raise(String table, BigInteger least) {
    if (!home.has(TABLE)) {
      home.execute(DEFINITION);
    }
    read(table, "");
    if (home.rows("SHOW COLUMNS FROM " + TABLE + " LIKE 'written_on'").isEmpty()) {
      addOrigin();
    }
    home.execute(
        "INSERT INTO %s (table_name, format_version, next_id) VALUES (%s, %s, %s) ON DUPLICATE KEY UPDATE next_id = GREATEST(next_id, %4$s)"
            .formatted(TABLE, SqlBuilder.literal(table), FORMAT, least));
  }

  /** For a table that an earlier release made. Another gateway may be doing the same. */
  private void addOrigin() {
    try {
      home.execute("ALTER TABLE " + TABLE + " ADD written_on VARCHAR(100) NOT NULL DEFAULT ''");
    } catch (SqlError error) {
      if (error.code() != DUPLICATE_COLUMN) {
        throw error;
      }
    }
  }

  /**
   * Names this server and this making of the table. A promotion or a restore changes one of them.
   */
  String origin(String server) {
    return server
        + " "
        + new TableCreateTimes(home, List.of(home.database()), List.of(TABLE))
            .of(home.database(), TABLE);
  }

  /** Whether the last block of a table was recorded under another origin. */
  boolean hasMoved(String table, String origin) {
    String recorded = home.value("SELECT written_on FROM " + TABLE + of(table));
    return !recorded.isEmpty() && !recorded.equals(origin);
  }

  /** Only while the record is locked, and is to be left past all ids in use. */
  void noteOrigin(String table, String origin) {
    home.execute("UPDATE " + TABLE + " SET written_on = " + SqlBuilder.literal(origin) + of(table));
  }

  boolean has(String table) {
    return home.has(TABLE) && read(table, "") != null;
  }

  /** Starts a transaction that holds a table's record, and gives its next id. */
  @Nullable BigInteger lock(String table) {
    home.execute("START TRANSACTION");
    return read(table, " FOR UPDATE");
  }

  /** Ends what {@link #lock} began. Null removes the record. */
  void commit(String table, @Nullable BigInteger next) {
    home.execute(
        (next == null ? "DELETE FROM " + TABLE : "UPDATE " + TABLE + " SET next_id = " + next)
            + of(table));
    home.execute("COMMIT");
  }

  /** Removes these tables' records, and the table of records with the last one. */
  public void uninstall(List<String> tables) {
    if (home.has(TABLE)) {
      for (String table : tables) {
        read(table, "");
        home.execute("DELETE FROM " + TABLE + of(table));
      }
      if (home.rows("SELECT 1 FROM " + TABLE + " LIMIT 1").isEmpty()) {
        home.execute("DROP TABLE " + TABLE);
      }
    }
  }

  private @Nullable BigInteger read(String table, String locking) {
    List<AdminConnection.Row> rows =
        home.rows(
            "SELECT format_version, CAST(next_id AS CHAR) FROM " + TABLE + of(table) + locking);
    if (rows.isEmpty()) {
      return null;
    }
    if (rows.get(0).number(0) != FORMAT) {
      throw home.database()
          .line()
          .refuse(TABLE + " was written by a newer Quire.", "Upgrade this gateway.");
    }
    return new BigInteger(rows.get(0).text(1));
  }

  private static String of(String table) {
    return " WHERE table_name = " + SqlBuilder.literal(table);
  }
}
