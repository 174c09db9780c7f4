package io.quire.it.client;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import io.quire.it.rig.Await;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Dialogue;
import io.quire.it.rig.EveryType;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Samples;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Connector/J and MariaDB Connector/J under HikariCP see what they see on one MySQL. */
class JdbcIT {
  private static final String DATABASE = "jdbc";
  private static final int ROWS = 3000;
  private static final String PAGE = "SELECT * FROM orders ORDER BY create_time, id LIMIT ?, ?";
  private static final String ORDERS =
      "id BIGINT AUTO_INCREMENT PRIMARY KEY, user_id INT NOT NULL, amount DECIMAL(10, 2) DEFAULT 0,"
          + " note VARCHAR(40) COMMENT 'free text', create_time DATETIME, KEY by_time (create_time, id)";

  enum Driver {
    CLIENT_PREPARES("mysql", "rewriteBatchedStatements=true"),
    SERVER_PREPARES(
        "mysql",
        "useServerPrepStmts=true&emulateUnsupportedPstmts=false&cachePrepStmts=true&useInformationSchema=false"),
    CURSORS("mysql", "useCursorFetch=true&defaultFetchSize=7&rewriteBatchedStatements=true"),
    // This driver has two ways to exported keys.
    MARIADB("mariadb", "useServerPrepStmts=false&metaExportedKeys=UseShowCreate"),
    MARIADB_SERVER_PREPARES(
        "mariadb", "useServerPrepStmts=true&metaExportedKeys=UseInformationSchema");

    private final String scheme;
    private final String options;

    Driver(String scheme, String options) {
      this.scheme = scheme;
      this.options = options;
    }

    HikariDataSource pool(MySql server) {
      HikariConfig config = new HikariConfig();
      config.setJdbcUrl(
          "jdbc:%s://127.0.0.1:%d/%s?allowPublicKeyRetrieval=true&socketTimeout=120000&%s"
              .formatted(scheme, server.port(), DATABASE, options));
      config.setUsername(server.user());
      config.setPassword(server.password());
      config.setMaximumPoolSize(1);
      return new HikariDataSource(config);
    }
  }

  private interface Work {
    void on(Connection connection, List<Object> notes) throws Exception;
  }

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
            DATABASE,
            eightTables("orders", "hash", "user_id")
                + eightTables("drafts", "hash", "user_id")
                + eightTables("kinds", "mod", "id"));
    try (Twin twin = deployment.serve().twin()) {
      twin.create("orders", ORDERS);
      twin.create("drafts", ORDERS);
      twin.fill(
          "orders",
          ROWS,
          i ->
              "%d, %d, %d.25, 'n%d', %s"
                  .formatted(i + 1, i % 97, i, i, Samples.time(60L * Samples.scatter(i, 2000))));
      twin.create(
          "users", "id INT PRIMARY KEY, boss INT, FOREIGN KEY (boss) REFERENCES users (id)");
      twin.create("kinds", EveryType.definition());
      twin.oracle()
          .run(
              "CREATE USER confined IDENTIFIED BY 'pw'",
              "GRANT ALL ON " + DATABASE + ".* TO confined");
    }
  }

  /**
   * MariaDB's driver looks for exported keys in every database that it sees, and reports them
   * differently if it cannot read one. So other tests' databases on the oracle are hidden from it.
   */
  private static MySql confined(MySql server) {
    return server.equals(deployment.gateway())
        ? server
        : new MySql(server.port(), "confined", "pw");
  }

  private static List<String> alike(Driver driver, Work work) throws Exception {
    return Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (HikariDataSource pool = driver.pool(confined(server));
              Connection connection = pool.getConnection()) {
            work.on(connection, notes);
          }
        });
  }

  @ParameterizedTest
  @EnumSource
  void preparedQueriesGiveTheSameRows(Driver driver) throws Exception {
    alike(
        driver,
        (connection, notes) -> {
          notes.add(query(connection, PAGE, 2500, 20));
          notes.add(query(connection, PAGE, 2990L, Integer.MAX_VALUE));
          notes.add(
              query(
                  connection,
                  "SELECT COUNT(*) FROM orders WHERE create_time < ?",
                  LocalDateTime.of(2024, 1, 1, 12, 0)));
          notes.add(
              query(
                  connection,
                  "SELECT id, amount * ? AS scaled FROM orders WHERE user_id IN (?, ?) ORDER BY id",
                  2,
                  5,
                  "6"));
          notes.add(
              query(
                  connection,
                  "SELECT id FROM orders WHERE note = ? OR amount = ? ORDER BY id",
                  "n7' OR '\\",
                  new BigDecimal("9.25")));
          notes.add(
              query(
                  connection,
                  "SELECT table_name FROM information_schema.tables WHERE table_schema = ? ORDER BY 1",
                  DATABASE));
          try (PreparedStatement page =
              connection.prepareStatement("SELECT * FROM orders WHERE user_id > ? ORDER BY id")) {
            ResultSetMetaData columns = page.getMetaData();
            notes.add(
                List.of(
                    columns.getCatalogName(1),
                    columns.getTableName(1),
                    columns.isAutoIncrement(1),
                    columns.getScale(3)));
            page.setInt(1, 3);
            page.setMaxRows(5);
            notes.add(rows(page.executeQuery()));
          }
          notes.add(query(connection, PAGE, 0, 30));
        });
  }

  @ParameterizedTest
  @EnumSource
  void batchesReportTheKeysOfTheirRows(Driver driver) throws Exception {
    alike(
        driver,
        (connection, notes) -> {
          update(connection, "TRUNCATE drafts");
          connection.setAutoCommit(false);
          try (PreparedStatement insert =
                  connection.prepareStatement(
                      "INSERT INTO drafts (user_id, note) VALUES (?, ?)",
                      Statement.RETURN_GENERATED_KEYS);
              PreparedStatement change =
                  connection.prepareStatement("UPDATE drafts SET note = ? WHERE user_id = ?")) {
            for (int user = 0; user < 40; user++) {
              bind(insert, user, "n" + user % 2).addBatch();
              bind(change, "n0", 2 * user).addBatch();
            }
            notes.add(Arrays.toString(insert.executeBatch()));
            List<List<String>> keys = rows(insert.getGeneratedKeys());
            assertThat(keys).isEqualTo(query(connection, "SELECT id FROM drafts ORDER BY user_id"));
            notes.add(Arrays.toString(change.executeBatch()));
          }
          connection.commit();
          notes.add(query(connection, "SELECT user_id, note FROM drafts ORDER BY id"));
        });
  }

  @ParameterizedTest
  @EnumSource
  void thePoolUndoesWhatABorrowerLeft(Driver driver) throws Exception {
    Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (HikariDataSource pool = driver.pool(server)) {
            try (Connection connection = pool.getConnection()) {
              update(connection, "DELETE FROM drafts");
              connection.setTransactionIsolation(Connection.TRANSACTION_READ_COMMITTED);
              connection.setAutoCommit(false);
              Savepoint start = connection.setSavepoint();
              update(connection, "INSERT INTO drafts (user_id) VALUES (1), (2), (3), (4), (5)");
              connection.rollback(start);
              update(connection, "INSERT INTO drafts (user_id) VALUES (6), (7), (8), (9)");
              connection.commit();
              update(connection, "DELETE FROM drafts");
              notes.add(connection.getTransactionIsolation());
            }
            try (Connection connection = pool.getConnection()) {
              notes.add(query(connection, "SELECT @@autocommit, @@transaction_isolation"));
              connection.setReadOnly(true);
              notes.add(query(connection, "SELECT user_id FROM drafts ORDER BY 1"));
            }
            try (Connection connection = pool.getConnection()) {
              notes.add(List.of(connection.isValid(0), update(connection, "DELETE FROM drafts")));
            }
          }
        });
  }

  @ParameterizedTest
  @EnumSource
  void resultsStream(Driver driver) throws Exception {
    alike(
        driver,
        (connection, notes) -> {
          try (PreparedStatement all = connection.prepareStatement(PAGE)) {
            all.setFetchSize(
                driver == Driver.CLIENT_PREPARES || driver == Driver.SERVER_PREPARES
                    ? Integer.MIN_VALUE
                    : 100);
            try (ResultSet abandoned = bind(all, 0, ROWS).executeQuery()) {
              notes.add(abandoned.next());
            }
            notes.add(rows(bind(all, 1, ROWS).executeQuery()));
          }
        });
  }

  @ParameterizedTest
  @EnumSource(names = {"CLIENT_PREPARES", "SERVER_PREPARES", "CURSORS", "MARIADB"})
  void aQueryTimeoutStopsTheQueryAndKeepsTheConnection(Driver driver) throws Exception {
    alike(
        driver,
        (pooled, notes) -> {
          // The pool would discard a connection whose timeout it saw.
          Connection connection = pooled.unwrap(Connection.class);
          notes.add(query(connection, PAGE, 0, 1));
          try (PreparedStatement slow =
              connection.prepareStatement("SELECT id FROM orders WHERE SLEEP(?) ORDER BY id")) {
            slow.setQueryTimeout(1);
            notes.add(assertThrows(SQLException.class, bind(slow, 100)::executeQuery).getClass());
          }
          notes.add(query(connection, "SELECT COUNT(*) FROM orders"));
        });
    try (Shards shards = deployment.shards()) {
      String sleeping =
          "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User sleep'";
      Await.until("the servers stop sleeping", () -> shards.sum(sleeping) == 0);
    }
  }

  @ParameterizedTest
  @EnumSource
  void metadataNamesLogicalTables(Driver driver) throws Exception {
    List<String> seen =
        alike(
            driver,
            (connection, notes) -> {
              DatabaseMetaData metadata = connection.getMetaData();
              notes.add(rows(metadata.getTables(DATABASE, null, "%", null)));
              notes.addAll(rows(metadata.getColumns(DATABASE, null, "%", "%")));
              notes.add(rows(metadata.getPrimaryKeys(DATABASE, null, "orders")));
              notes.add(rows(metadata.getImportedKeys(DATABASE, null, "users")));
              notes.add(rows(metadata.getExportedKeys(DATABASE, null, "users")));
              notes.add(rows(metadata.getProcedures(DATABASE, null, "%")));
              // The eleventh column is an estimate.
              rows(metadata.getIndexInfo(DATABASE, null, "orders", false, true))
                  .forEach(index -> notes.add(index.subList(0, 10)));
              notes.add(metadata.getSQLKeywords());
              notes.add(rows(metadata.getCatalogs()).contains(List.of(DATABASE)));
              assertThat(metadata.getUserName()).isNotBlank();
            });
    assertThat(seen.get(0)).contains("orders").doesNotContain("orders_0", "_quire");
  }

  @ParameterizedTest
  @EnumSource
  void javaValuesAndStreamsAreStoredAlike(Driver driver) throws Exception {
    byte[] bytes = new byte[300_000];
    new Random(1).nextBytes(bytes);
    alike(
        driver,
        (connection, notes) -> {
          update(connection, "DELETE FROM kinds");
          try (PreparedStatement insert =
              connection.prepareStatement(
                  "INSERT INTO kinds (id, ti, bu, de, fl, db, da, dt, tm, vc, vb, js, bl, tx) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")) {
            bind(
                insert,
                5,
                true,
                new BigInteger("18446744073709551615"),
                new BigDecimal("-1E-10"),
                1.2345678f,
                0.1,
                LocalDate.of(2024, 2, 29),
                LocalDateTime.of(2024, 2, 29, 1, 2, 3, 4000),
                LocalTime.of(23, 59, 58),
                "😀 '\\\0?",
                new byte[] {0, -1, '\'', '\\'},
                "{\"a\": 1.10}");
            insert.setBinaryStream(13, new ByteArrayInputStream(bytes));
            insert.setCharacterStream(14, new StringReader("é'😀\\".repeat(50_000)));
            notes.add(insert.executeUpdate());
          }
          notes.add(
              query(
                  connection,
                  "SELECT id, ti, bu, de, fl, db, da, dt, tm, vc, HEX(vb), js, SHA2(bl, 256), tx FROM kinds"));
        });
  }

  private static PreparedStatement bind(PreparedStatement statement, Object... values)
      throws SQLException {
    for (int i = 0; i < values.length; i++) {
      statement.setObject(i + 1, values[i]);
    }
    return statement;
  }

  private static int update(Connection connection, String sql) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      return statement.executeUpdate();
    }
  }

  private static List<List<String>> query(Connection connection, String sql, Object... values)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      return rows(bind(statement, values).executeQuery());
    }
  }

  private static List<List<String>> rows(ResultSet result) throws SQLException {
    try (result) {
      List<List<String>> rows = new ArrayList<>();
      while (result.next()) {
        List<String> row = new ArrayList<>();
        for (int i = 1; i <= result.getMetaData().getColumnCount(); i++) {
          row.add(result.getString(i));
        }
        rows.add(row);
      }
      return rows;
    }
  }
}
