package io.quire.it.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Workspace;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** LOAD DATA LOCAL stores and reports what one MySQL would. */
class LoadIT {
  private static final String TABLES =
      """
      t: { method: hash, shard_key: id, physical: [s0.t_0, s1.t_1, s1.t_2] }
      named: { method: hash, shard_key: name, physical: [s1.named_0, s0.named_1] }
      """;
  private static final Path FILE = Workspace.path("load.txt");

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin("allowLoadLocalInfile=true");

  @BeforeAll
  static void serve() {
    deployment = new Deployment("loads", TABLES).serve();
  }

  private static String statement(String rest) {
    return "LOAD DATA LOCAL INFILE '" + FILE + "' " + rest;
  }

  private void load(String text, String rest) throws IOException {
    load(text.getBytes(UTF_8), rest);
  }

  private void load(byte[] file, String rest) throws IOException {
    Files.write(FILE, file);
    twin.agree(statement(rest), "SHOW WARNINGS", "SELECT @@warning_count");
    twin.agree("SELECT * FROM " + rest.replaceFirst("(?s).*INTO TABLE (\\S+).*", "$1"));
  }

  @ParameterizedTest
  @CsvSource({"t", "named", "plain"})
  void mySqlReadsEveryFormat(String table) throws IOException {
    twin.create(
        table, "id INT, name VARCHAR(20) DEFAULT 'none', v DECIMAL(6, 2) NOT NULL DEFAULT 7");
    String into = "INTO TABLE " + table;
    load("1\tit's\t1.5\n2\t\\N\t2\n3\ta\\\\b\\tc`\t3\n4\t😀é\t4\n", into);
    load("", into);
    load(
        "id,name,v\r\n5,\"a,\"\"b\"\"\",5\r\n6,NULL,6\r\n",
        into
            + " FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' LINES TERMINATED BY '\\r\\n' IGNORE 1 LINES");
    load(
        "x(7|é;y(8|ü;".getBytes(ISO_8859_1),
        into
            + " CHARACTER SET latin1 COLUMNS TERMINATED BY '|' LINES STARTING BY '(' TERMINATED BY ';' (id, name)");
    twin.agree("SET @shift = 100");
    load(
        "9\t1\n10\t2\n",
        into + " (@id, v) SET id = @id + @shift, name = CONCAT(DATABASE(), " + table + ".v)");
    twin.agree("SELECT CONCAT(@id)");
    load("11\n12\n", "INTO TABLE loads." + table + " (id)");
    load("13\tshort\n14\t" + "long".repeat(9) + "\tx\textra\n15\tnull\t\\N\n", into);
    twin.agree(
        "SELECT * FROM " + table + " WHERE id = 109",
        "SELECT * FROM " + table + " WHERE name = 'É'");
    twin.agree("SELECT COUNT(*) FROM " + table);
    twin.failAlike(statement(into + " (id, nothing)"));
    twin.failAlike(statement(into + " FIELDS TERMINATED ','"));
  }

  @Test
  void duplicatesAreSkippedOrReplaced() throws IOException {
    twin.create("t", "id INT PRIMARY KEY, v INT CHECK (v < 100)");
    load("1\t1\n2\t2\n1\t3\n", "INTO TABLE t");
    load("2\t4\n3\t5\n", "IGNORE INTO TABLE t");
    load("3\t6\n4\t7\n4\t8\n", "REPLACE INTO TABLE t");
    load("5\t500\n6\t6\n", "INTO TABLE t");
    twin.agree("SELECT COUNT(*) FROM t");
  }

  @ParameterizedTest
  @CsvSource({"t", "named", "plain"})
  void idsAreGenerated(String table) throws IOException {
    twin.create(table, "id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(9)");
    load("\\N\ta\n0\tb\n50\tc\n\\N\td\n", "INTO TABLE " + table);
    twin.agree("SELECT LAST_INSERT_ID()", "TRUNCATE " + table, "DO LAST_INSERT_ID(77)");
    load("7\te\n", "INTO TABLE " + table);
    twin.agree("SELECT LAST_INSERT_ID()");
    load("f\n".repeat(900), "INTO TABLE " + table + " (name)");
    twin.agree("SELECT LAST_INSERT_ID()", "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'");
    load("0\tzero\n", "INTO TABLE " + table);
  }

  @Test
  void valuesArriveExactly() throws IOException {
    twin.agree("SET sql_mode = '', time_zone = '+09:00'");
    twin.create(
        "t",
        """
        id BIGINT UNSIGNED, f FLOAT, d DOUBLE, at TIMESTAMP(6) NULL, day DATE DEFAULT '0000-00-00',
        span TIME(3), y YEAR, e ENUM('2', '1', 'é'), s SET('a', 'b'), j JSON, b VARBINARY(9), bits BIT(9),
        l VARCHAR(9) CHARSET latin1, w VARCHAR(9) CHARSET utf16, p POINT, hidden INT DEFAULT 5 INVISIBLE""");
    twin.agree("SET sql_mode = DEFAULT");
    load(
        """
        18446744073709551615|16777217.5|0.1234567890123456789|2024-03-01 00:00:00.000001|2020-02-29|-838:59:59|0000|1|a,b|{"n": 1.10, "d": 0.1, "i": 18446744073709551615, "s": "😀"}|00FF27|257|é|😀a
        2|1.17549435e-38|-1.7976931348623157e308|1970-01-01 09:00:01|9999-12-31|1:2:3.456|2155|é||null|5C|0||x
        3|-3.4028234e38|4.9e-324|\\N|\\N|\\N|\\N|\\N|\\N|\\N|\\N|\\N|\\N|\\N
        """,
        """
        INTO TABLE t FIELDS TERMINATED BY '|' (id, f, d, at, day, span, y, e, s, j, @b, @bits, l, w)
        SET b = UNHEX(@b), bits = CAST(@bits AS UNSIGNED), p = POINT(1, 0.1)""");
    load("4\n", "INTO TABLE t (id)");
    load("5\t2020-00-15\n", "INTO TABLE t (id, day)");
    twin.agree(
        "SELECT id, f + 0e0, UNIX_TIMESTAMP(at), e + 0, JSON_TYPE(j -> '$.i'), HEX(w), hidden FROM t");
    twin.create("t", "id INT, b BLOB");
    load(
        new byte[] {'1', '\t', -1, -2, '\\', '0', '\'', '\n'}, "INTO TABLE t CHARACTER SET binary");
  }

  @Test
  void defaultsAndGeneratedColumnsFollowTheClient() throws IOException {
    twin.create(
        "t",
        "id INT, at TIMESTAMP NULL, h INT AS (HOUR(at)) STORED NOT NULL, twice INT DEFAULT (id * 2)");
    twin.agree("SET time_zone = '+09:00'");
    load("1\t2024-01-01 03:00:00\n2\t2024-01-01 23:00:00\n", "INTO TABLE t (id, at)");
    load("3\t2024-01-01 04:00:00\t9\t9\n", "INTO TABLE t");
    twin.create("t", "id INT, at DATETIME(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)");
    Files.writeString(FILE, "1\n2\n3\n4\n5\n");
    twin.agree(
        statement("INTO TABLE t (id)"),
        "SELECT id FROM t WHERE at BETWEEN NOW(6) - INTERVAL 1 HOUR AND NOW(6)");
  }

  @Test
  void aLoadThatFailsLeavesNothing() throws IOException {
    twin.create("t", "id INT PRIMARY KEY, v INT CHECK (v < 100)");
    StringBuilder rows = new StringBuilder();
    for (int id = 10; id < 1000; id++) {
      rows.append(id).append("\t1\n");
    }
    for (String last : List.of("1\t500\n", "1\tno number\n")) {
      Files.writeString(FILE, rows + last);
      twin.failAlike(statement("REPLACE INTO TABLE t"));
      twin.agree("SELECT * FROM t", "BEGIN", "INSERT INTO t VALUES (10, 2), (2, 2)", "SAVEPOINT a");
      twin.failAlike(statement("REPLACE INTO TABLE t"));
      twin.agree("SELECT * FROM t", "ROLLBACK TO a", "COMMIT", "SELECT * FROM t", "DELETE FROM t");
    }
  }

  @Test
  void aLoadBelongsToItsTransaction() throws IOException {
    twin.create("named", "name VARCHAR(9), v INT");
    try (Twin other = deployment.twin()) {
      for (String start : List.of("BEGIN", "SET autocommit = 0", "LOCK TABLES named WRITE")) {
        twin.agree(start);
        load("é\t1\nb\t2\nü\t3\n", "INTO TABLE named");
        if (start.startsWith("LOCK")) {
          other.agree("SET lock_wait_timeout = 1");
          other.failAlike("SELECT COUNT(*) FROM named");
        } else {
          assertThat(other.gateway().number("SELECT COUNT(*) FROM named")).isZero();
        }
        twin.agree("ROLLBACK", "SELECT COUNT(*) FROM named");
      }
      load("é\t1\nb\t2\n", "INTO TABLE named");
      twin.agree("UNLOCK TABLES", "START TRANSACTION READ ONLY");
      twin.failAlike(statement("INTO TABLE named"));
      other.agree("SELECT * FROM named");
    }
  }

  @Test
  void onlyAClientsOwnFileIsRead() throws IOException {
    twin.create("t", "id INT");
    Files.writeString(FILE, "1\n");
    twin.refused("LOAD DATA INFILE '" + FILE + "' INTO TABLE t");
    try (Twin unwilling = deployment.twin()) {
      unwilling.failAlike(statement("INTO TABLE t"));
    }
    twin.gateway().failure("LOAD DATA LOCAL INFILE '" + FILE + ".missing' INTO TABLE t");
    twin.agree("SELECT * FROM t");
  }

  @Test
  @LongRun
  void aFileLargerThanTheHeapStreams() throws IOException {
    int rows = (Deployment.HEAP_MEGABYTES + 8) * 16;
    String text = "0123456789abcdef".repeat(4096);
    try (Writer out = Files.newBufferedWriter(FILE)) {
      for (int id = 0; id < rows; id++) {
        out.write(id + "\t" + text + "\n");
      }
    }
    twin.create("t", "id INT PRIMARY KEY, body MEDIUMTEXT");
    Client client = twin.gateway();
    client.run(statement("INTO TABLE t"));
    assertThat(
            client.number("SELECT COUNT(*) FROM t WHERE body = REPEAT('0123456789abcdef', 4096)"))
        .isEqualTo(rows);
    twin.agree("DROP TABLE t");
    Files.delete(FILE);
  }
}
