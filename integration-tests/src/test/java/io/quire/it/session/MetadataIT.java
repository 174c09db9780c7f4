package io.quire.it.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Clients learn of logical and plain tables, and of nothing behind them. */
class MetadataIT {
  private static final String TABLES =
      """
      t_order: { method: mod, shard_key: id, physical: [s0.part_0, s1.part_1, inhome.part_2] }
      t_line: { method: mod, shard_key: id, physical: [s0.line_0, s1.line_1, inhome.line_2] }
      "o`d'd\\\\": { method: mod, shard_key: "k`'\\\\", physical: [s0.odd_0, s1.odd_1] }
      """;
  private static final String ODD = "`o``d'd\\`";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("meta", TABLES);
    deployment.setMap(deployment.map().replaceFirst("home: (.*)\nshards:", "$0\n  inhome: $1"));
    try (Twin twin = deployment.serve().twin()) {
      twin.create(
          "t_order",
          "id INT PRIMARY KEY, name VARCHAR(9) NOT NULL DEFAULT 'é' COMMENT 'it''s', at DATETIME(3), UNIQUE KEY by_name (name, id)");
      twin.create("t_line", "id INT PRIMARY KEY, n INT");
      twin.create(ODD, "`k``'\\` INT PRIMARY KEY, v VARCHAR(20)");
      twin.create(
          "plain", "id INT PRIMARY KEY, parent INT, FOREIGN KEY (parent) REFERENCES plain (id)");
      twin.agree("CREATE VIEW seen AS SELECT id FROM plain");
      twin.fill("t_order", 1234, i -> i + ", 'n', NULL");
    }
  }

  @Test
  void showAndDescribe() {
    twin.agree(
        "SHOW TABLES",
        "SHOW FULL TABLES FROM meta LIKE 't\\_order'",
        "SHOW FULL TABLES WHERE Table_type = 'VIEW'",
        "SHOW TABLES LIKE 'part%'",
        "SHOW CREATE TABLE t_order",
        "SHOW CREATE TABLE meta." + ODD,
        "SHOW CREATE DATABASE meta",
        "SHOW CREATE VIEW seen",
        "SHOW FULL COLUMNS FROM t_order FROM meta LIKE 'n%'",
        "SHOW FIELDS FROM " + ODD,
        "DESC t_order name",
        "EXPLAIN meta.t_order",
        "SHOW KEYS FROM t_order WHERE Key_name = 'none'",
        "SHOW TRIGGERS",
        "SHOW TRIGGERS LIKE 't\\_order'",
        "SHOW EVENTS",
        "SHOW PROCEDURE STATUS WHERE Db = DATABASE()",
        "SHOW VARIABLES LIKE 'gtid_mode'",
        "SHOW SESSION VARIABLES LIKE 'sql\\_mode'",
        "SHOW COLLATION",
        "SHOW ENGINES",
        "SET character_set_results = binary",
        "SHOW CREATE TABLE t_order",
        "SHOW TABLES",
        "SET sql_select_limit = 1",
        "SHOW TABLES",
        "DESC t_order");
    twin.agree("SET sql_select_limit = DEFAULT, character_set_results = NULL");
    assertThat(twin.gateway().column("SHOW DATABASES")).containsExactly("meta");
    assertThat(twin.gateway().rows("SHOW INDEX FROM t_order"))
        .extracting(row -> String.join(" ", row.subList(0, 5)))
        .containsExactly(
            "t_order 0 PRIMARY 1 id", "t_order 0 by_name 1 name", "t_order 0 by_name 2 id");
  }

  @Test
  void informationSchemaAnswersAnySql() {
    twin.agree(
        "SELECT table_name, table_type, engine FROM information_schema.tables WHERE table_schema = DATABASE()",
        "SELECT * FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA = 'meta' ORDER BY TABLE_NAME, ORDINAL_POSITION",
        "SELECT TABLE_NAME, CASE WHEN TABLE_TYPE = 'BASE TABLE' THEN 'TABLE' ELSE TABLE_TYPE END AS TABLE_TYPE FROM information_schema.TABLES WHERE TABLE_SCHEMA = 'meta' AND TABLE_NAME LIKE '%' HAVING TABLE_TYPE IN ('TABLE') ORDER BY 1",
        "SELECT information_schema.statistics.table_name, index_name, column_name FROM `information_schema`.`statistics` WHERE table_schema = 'meta'",
        "SELECT k.table_name, k.column_name, c.constraint_type, r.delete_rule FROM information_schema.key_column_usage k JOIN information_schema.table_constraints c USING (constraint_schema, constraint_name, table_name)"
            + " LEFT JOIN information_schema.referential_constraints AS r USING (constraint_schema, constraint_name) WHERE k.table_schema = 'meta'",
        "SELECT SUM(found) FROM ((SELECT 1 AS found FROM information_schema.tables WHERE table_schema = 'meta') UNION ALL (SELECT 1 FROM information_schema.triggers WHERE event_object_schema = 'meta') UNION ALL (SELECT 1 FROM information_schema.routines WHERE routine_schema = 'meta')) AS all_found",
        "SELECT COUNT(*) FROM information_schema.keywords WHERE reserved = 1",
        "SELECT default_collation_name FROM information_schema.schemata WHERE schema_name IN ('information_schema', 'meta')",
        "SELECT logfile_group_name FROM information_schema.files WHERE file_type = 'UNDO LOG' AND logfile_group_name IN (SELECT tablespace_name FROM information_schema.partitions WHERE table_schema = 'meta')",
        "SELECT column_name FROM information_schema.column_statistics WHERE schema_name = 'meta' AND table_name = 't_order';",
        "SET @n = (SELECT COUNT(*) FROM information_schema.columns WHERE table_schema = 'meta')",
        "SELECT @n");
    assertThat(
            twin.gateway().column("SELECT DISTINCT table_schema FROM information_schema.columns"))
        .containsExactly("meta");
    assertThat(twin.gateway().column("SELECT schema_name FROM information_schema.schemata"))
        .containsExactlyInAnyOrder("information_schema", "meta");
  }

  @Test
  void informationSchemaCanBePrepared() throws SQLException {
    try (Client client =
            deployment.connect("useServerPrepStmts=true", "emulateUnsupportedPstmts=false");
        PreparedStatement query =
            client
                .jdbc()
                .prepareStatement(
                    "SELECT table_rows FROM information_schema.tables WHERE table_name = ?")) {
      query.setString(1, "t_order");
      try (ResultSet rows = query.executeQuery()) {
        assertThat(rows.next()).isTrue();
        assertThat(rows.getLong(1)).isEqualTo(1234);
      }
    }
  }

  @Test
  void aCountedTableShowsItsExactRows() {
    Client client = twin.gateway();
    for (int rows = 0; rows < 3; rows++) {
      assertThat(client.rows("SHOW TABLE STATUS"))
          .extracting(row -> row.get(0) + " " + row.get(4))
          .containsExactly("o`d'd\\ " + rows, "plain 0", "seen \\N", "t_line 0", "t_order 1234");
      assertThat(client.number("SELECT SUM(table_rows) FROM information_schema.TABLES"))
          .isEqualTo(1234 + rows);
      assertThat(client.rows("SELECT * FROM information_schema.TABLES WHERE table_rows > 1000"))
          .extracting(row -> row.get(2))
          .containsExactly("t_order");
      twin.agree(
          "INSERT INTO " + ODD + " VALUES (" + rows + " + 0, 'a\\\\''`')", "SELECT * FROM " + ODD);
    }
    assertThat(client.rows("SHOW TABLE STATUS FROM meta LIKE 't\\_order'"))
        .singleElement()
        .satisfies(row -> assertThat(Long.parseLong(row.get(6))).isPositive());
    twin.agree(
        "SELECT table_rows, data_length FROM information_schema.tables WHERE table_schema = 'meta' AND table_name = 'seen'",
        "DELETE FROM " + ODD);
  }

  @Test
  void errorsNameTheLogicalTable() {
    for (String sql :
        List.of(
            "INSERT INTO t_order (id) VALUES (1)",
            "INSERT INTO t_order (id, name) VALUES (5000, 'ok'), (5001, 'far too long')",
            "UPDATE t_order SET name = NULL",
            "SELECT nothing FROM t_order",
            "SELECT t_order.nothing FROM meta.t_order",
            "UPDATE t_order SET t_order.nothing = 1",
            "SELECT * FROM t_order FORCE INDEX (nothing)",
            "SELECT name, COUNT(*) FROM t_order GROUP BY at HAVING nothing",
            "SELECT name, COUNT(*) FROM t_order WHERE id = 1 OR id = 4 GROUP BY at",
            "INSERT INTO " + ODD + " VALUES (1, ''), (1, '')",
            "SHOW CREATE TABLE nothing",
            "DESCRIBE nothing",
            "SHOW COLUMNS t_order")) {
      twin.failAlike(sql);
    }
  }

  @Test
  void resultColumnsAreDescribedAlike() throws SQLException {
    for (String sql :
        List.of(
            "SELECT * FROM t_order WHERE id = 1",
            "SELECT o.name AS n, id + 1 FROM t_order o ORDER BY id LIMIT 1",
            "SELECT meta.t_order.id FROM meta.t_order LIMIT 1",
            "SELECT COUNT(*) FROM t_order",
            "SELECT * FROM t_order o JOIN (SELECT id, n, n + 1 FROM t_line) d ON d.id = o.id",
            "SELECT * FROM (SELECT name, n FROM t_order JOIN t_line USING (id)) d",
            "SELECT * FROM " + ODD)) {
      assertThat(columns(twin.gateway(), sql)).as(sql).isEqualTo(columns(twin.oracle(), sql));
    }
  }

  private static List<List<Object>> columns(Client client, String sql) throws SQLException {
    try (PreparedStatement query = client.jdbc().prepareStatement(sql);
        ResultSet rows = query.executeQuery()) {
      ResultSetMetaData all = rows.getMetaData();
      List<List<Object>> columns = new ArrayList<>();
      for (int i = 1; i <= all.getColumnCount(); i++) {
        columns.add(
            List.of(
                all.getCatalogName(i),
                all.getTableName(i),
                all.getColumnName(i),
                all.getColumnLabel(i),
                all.getColumnTypeName(i),
                all.getPrecision(i),
                all.isNullable(i)));
      }
      return columns;
    }
  }

  @Test
  void theTableStatementReadsInformationSchema() {
    assertThat(twin.gateway().rows("TABLE information_schema.schemata ORDER BY schema_name"))
        .extracting(row -> row.get(1))
        .containsExactly("information_schema", deployment.database());
  }
}
