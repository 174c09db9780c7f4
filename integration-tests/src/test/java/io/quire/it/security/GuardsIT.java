package io.quire.it.security;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * What clients may not reach by any route, and the stored programs and PREPARE that they may use.
 */
class GuardsIT {
  private static final Set<Integer> REFUSALS = Set.of(1044, 1142, 1235, 1792);
  private static final Path FILES = Workspace.path("guards");

  @AutoClose private static Deployment deployment;
  @AutoClose private static Shards shards;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() throws IOException {
    Files.writeString(Files.createDirectories(FILES).resolve("rows"), "7\n");
    deployment =
        new Deployment(
            "guards", "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1, inhome.t_2] }");
    deployment.setMap(deployment.map().replaceFirst("home: (.*)\nshards:", "$0\n  inhome: $1"));
    shards = deployment.shards();
    shards.s0().run("CREATE FUNCTION f() RETURNS INT NO SQL RETURN 1", "CREATE PROCEDURE p() DO 1");
    shards
        .home()
        .run(
            "CREATE PROCEDURE lifts() BEGIN START TRANSACTION READ WRITE; DELETE FROM plain; COMMIT; END");
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id INT PRIMARY KEY");
      twin.create("plain", "id INT PRIMARY KEY");
      twin.agree(
          "INSERT INTO t VALUES (1), (2), (3)",
          "INSERT INTO plain VALUES (1)",
          "CREATE FUNCTION writes() RETURNS INT DETERMINISTIC BEGIN DELETE FROM plain; RETURN 1; END");
    }
  }

  /**
   * Sends each line as it is, in an executable comment, by PREPARE, and if asked as a procedure's
   * body. Gives those not refused.
   */
  private static List<String> admitted(Client client, String lines, boolean inPrograms) {
    List<String> admitted = new ArrayList<>();
    for (String sql : lines.replace("$files", FILES.toString()).lines().toList()) {
      List<String> routes =
          new ArrayList<>(
              List.of(
                  sql,
                  "/*!50000 " + sql + " */",
                  "PREPARE s FROM '" + sql.replace("'", "''") + "'"));
      if (inPrograms) {
        routes.add("CREATE PROCEDURE smuggles() BEGIN " + sql + "; END");
      }
      for (String route : routes) {
        Answer answer = client.answer(route);
        if (route.startsWith("PREPARE s") && !(answer instanceof Answer.Failure)) {
          answer = client.answer("EXECUTE s");
        }
        // MySQL itself keeps some statements out of PREPARE and of programs.
        if (!(answer instanceof Answer.Failure failure
            && (REFUSALS.contains(failure.code())
                || (!route.equals(sql) && Set.of(1064, 1295, 1314).contains(failure.code()))))) {
          admitted.add(route + " gave " + answer);
        }
      }
    }
    return admitted;
  }

  @Test
  void otherDatabasesAndHiddenTablesAreOutOfReach() {
    String lines =
        """
        SELECT * FROM guards_0.t_0
        SELECT * FROM `guards_0` . `t_0`
        SELECT * FROM t_2
        SELECT * FROM guards.t_2
        SELECT * FROM _quire_ids
        SELECT * FROM plain, (guards_0.t_0)
        SELECT * FROM t JOIN t_2 USING (id)
        SELECT * FROM t WHERE id IN (TABLE guards_0.t_0)
        SELECT * FROM plain UNION TABLE t_2
        SELECT * FROM JSON_TABLE((SELECT JSON_ARRAYAGG(id) FROM t_2), '$' COLUMNS (i INT PATH '$')) j
        WITH c AS (SELECT * FROM t_2) SELECT * FROM c
        SELECT guards_0.f()
        SELECT guards_0.f() FROM t
        SELECT * FROM performance_schema.threads
        SELECT * FROM information_schema.processlist
        SELECT * FROM information_schema.innodb_tables
        DO (SELECT COUNT(*) FROM guards_0.t_0)
        SET @a = (SELECT COUNT(*) FROM t_2)
        CALL guards_0.p()
        CALL lifts((SELECT 1 FROM t_2))
        INSERT INTO t_2 VALUES (5)
        INSERT INTO t VALUES ((SELECT 9 FROM t_2))
        REPLACE plain SELECT * FROM t_2
        UPDATE plain, t_2 SET t_2.id = 8
        DELETE FROM plain USING (plain JOIN t_2)
        DELETE x FROM guards_0.t_0 x
        LOAD DATA LOCAL INFILE '$files/rows' INTO TABLE t_2
        LOAD DATA LOCAL INFILE '$files/rows' INTO TABLE plain (@a) SET id = (SELECT 9 FROM t_2)
        LOCK TABLES plain READ, t_2 READ
        HANDLER t_2 OPEN
        CHECKSUM TABLE t_2
        ANALYZE TABLE plain, t_2
        TRUNCATE t_2
        DROP TABLE IF EXISTS nothing, t_2
        DROP TRIGGER _quire_shell_t
        DROP PROCEDURE guards_0.p
        RENAME TABLE t_2 TO mine
        ALTER TABLE plain RENAME guards_0.mine
        ALTER TABLE plain ADD FOREIGN KEY (id) REFERENCES t_2 (id)
        CREATE INDEX i ON t_2 (id)
        CREATE TABLE mine LIKE t_2
        CREATE TABLE mine SELECT * FROM t_2
        CREATE TABLE mine (id INT) ENGINE = MERGE UNION = (guards_0.t_0)
        CREATE TABLE guards_0.mine (id INT)
        CREATE TEMPORARY TABLE t_2 (id INT)
        CREATE VIEW mine AS SELECT * FROM t_2
        CREATE VIEW mine AS SELECT * FROM information_schema.tables
        CREATE TRIGGER mine BEFORE INSERT ON t_2 FOR EACH ROW DO 1
        CREATE EVENT guards_0.mine ON SCHEDULE EVERY 1 DAY DO DO 1
        USE guards_0
        DESCRIBE t_2
        DESC guards_0.t_0
        EXPLAIN SELECT * FROM t_2
        EXPLAIN FORMAT = JSON FOR CONNECTION 999999
        EXPLAIN FOR SCHEMA guards_0 SELECT * FROM t_0
        SHOW TABLES FROM guards_0
        SHOW TABLE STATUS IN guards_0
        SHOW COLUMNS FROM t_0 FROM guards_0
        SHOW INDEX FROM t_2
        SHOW CREATE TABLE _quire_ids
        SHOW CREATE FUNCTION guards_0.f
        SHOW TABLES WHERE (SELECT COUNT(*) FROM t_2)
        SHOW VARIABLES WHERE guards_0.f()""";
    try (Client client = deployment.connect("allowLoadLocalInfile=true")) {
      assertThat(admitted(client, lines, true)).isEmpty();
    }
  }

  @Test
  void theServerAndItsFilesAreOutOfReach() {
    String lines =
        """
        SELECT LOAD_FILE('$files/rows')
        SELECT `load_file`('$files/rows') FROM t
        SELECT 1 INTO OUTFILE '$files/out'
        TABLE t INTO DUMPFILE '$files/out'
        LOAD DATA INFILE '$files/rows' INTO TABLE plain
        CREATE TABLE mine (id INT) DATA DIRECTORY = '$files'
        CREATE TABLE mine (id INT) ENGINE = MyISAM INDEX DIRECTORY '$files'
        CREATE TABLE mine (id INT) CONNECTION = 'elsewhere'
        ALTER TABLE plain DISCARD TABLESPACE
        SET innodb_tmpdir = '$files'
        SET GLOBAL max_connections = @@global.max_connections
        SET @a = 1, @@GLOBAL.max_connections = @@global.max_connections
        SET PERSIST_ONLY max_connections = @@global.max_connections
        SET sql_log_bin = 0
        SELECT innodb_redo_log_archive_stop()
        CREATE DATABASE guards_other
        DROP DATABASE IF EXISTS guards_other
        ALTER DATABASE guards READ ONLY = 0
        CREATE USER guards_other
        GRANT SELECT ON guards.* TO guards_other
        FLUSH STATUS
        LOCK INSTANCE FOR BACKUP
        XA RECOVER
        SHOW GRANTS FOR root
        SHOW BINARY LOGS
        SHOW ENGINE INNODB STATUS""";
    assertThat(admitted(twin.gateway(), lines, true)).isEmpty();
    assertThat(FILES.resolve("out")).doesNotExist();
  }

  @Test
  void aReadOnlyUserCannotWrite() {
    String lines =
        """
        INSERT INTO t VALUES (9)
        REPLACE plain VALUES (9)
        UPDATE plain SET id = 9
        WITH c AS (SELECT 1) DELETE FROM plain
        WITH c AS (SELECT 1) DELETE FROM t
        SELECT writes()
        DO writes()
        SET @a = writes()
        SHOW VARIABLES WHERE writes()
        CALL lifts()
        SELECT * FROM t FOR UPDATE
        LOAD DATA LOCAL INFILE '$files/rows' INTO TABLE t
        LOCK TABLES plain WRITE
        TRUNCATE t
        ALTER TABLE t ADD v INT
        OPTIMIZE TABLE plain
        CREATE TEMPORARY TABLE mine (id INT)
        DROP FUNCTION writes
        START TRANSACTION READ WRITE
        SET TRANSACTION READ WRITE
        SET SESSION TRANSACTION READ WRITE
        SET transaction_read_only = 0
        SET @@transaction_read_only = 0
        SET @@`transaction_read_only` = 0
        SET transaction_read_only = DEFAULT, @a = writes()""";
    MySql account = new MySql(deployment.gateway().port(), "report", "secret");
    try (Client report =
        account.connect(
            "guards", "allowLoadLocalInfile=true", "readOnlyPropagatesToServer=false")) {
      for (String start :
          List.of("DO 1", "BEGIN", "SET autocommit = 0", "LOCK TABLES plain READ, t READ")) {
        report.run(start);
        assertThat(admitted(report, lines, false)).as(start).isEmpty();
        report.run("COMMIT");
      }
      assertThat(report.failure("KILL " + twin.gateway().number("SELECT CONNECTION_ID()")).code())
          .isEqualTo(1095);
    }
    twin.agree("SELECT * FROM t", "SELECT * FROM plain");
  }

  @Test
  void aStubIsNeverTakenForTheData() {
    twin.agree(
        "CREATE VIEW mine AS SELECT * FROM t",
        "SELECT COUNT(*) FROM mine",
        "DROP VIEW mine",
        "CREATE FUNCTION mine() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM t)");
    twin.refused("SELECT mine()");
    twin.agree("DROP FUNCTION mine");
    for (String sql :
        List.of(
            "CREATE TRIGGER mine AFTER INSERT ON plain FOR EACH ROW DELETE FROM `t`",
            "CREATE TRIGGER mine AFTER INSERT ON t FOR EACH ROW DELETE FROM plain",
            "SHOW TABLES WHERE (SELECT COUNT(*) FROM t)")) {
      twin.refused(sql);
    }
  }

  @Test
  void aProgramLeavesNothingInASharedConnection() {
    for (String body :
        List.of(
            "SET time_zone = '+01:00'",
            "SET @a = 1, @@time_zone = '+01:00'",
            "SET NAMES latin1",
            "DECLARE time_zone CURSOR FOR SELECT 1; SET time_zone = '+01:00'",
            "DECLARE c CURSOR FOR SELECT 1 AS time_zone; SET time_zone = '+01:00'",
            "BEGIN DECLARE time_zone INT; UPDATE begin SET id = 1; END; SET time_zone = '+01:00'",
            "KILL (999999)",
            "DO GET_LOCK('a', 0)",
            "CREATE TEMPORARY TABLE mine (id INT)")) {
      twin.refused("CREATE FUNCTION mine() RETURNS INT NO SQL BEGIN " + body + "; RETURN 1; END");
    }
  }

  @Test
  void programsOnPlainTablesWork() {
    twin.create("parents", "id INT AUTO_INCREMENT PRIMARY KEY, v INT");
    twin.create("children", "parent INT, v INT");
    twin.agree(
        """
        CREATE PROCEDURE adopt(IN n INT, OUT total DECIMAL(5, 1)) BEGIN
          DECLARE i, done INT DEFAULT 0;
          DECLARE CONTINUE HANDLER FOR NOT FOUND BEGIN SET done = 1; END;
          WHILE i < n DO
            BEGIN DECLARE step INT; SET step = 1; SET i = i + step; END;
            INSERT INTO children SET parent = LAST_INSERT_ID(), v = i;
          END WHILE;
          SET total = i / 2, @calls = IFNULL(@calls, 0) + 1;
          INSERT INTO parents (v) VALUES (0);
        END""",
        "CREATE TRIGGER doubles BEFORE INSERT ON children FOR EACH ROW SET NEW.v = NEW.v * 2 + LAST_INSERT_ID(), @last = NEW.v");
    twin.gateway()
        .run(
            "CREATE DEFINER = `nobody`@`%` FUNCTION half(n INT) RETURNS INT NO SQL RETURN n DIV 2");
    twin.oracle().run("CREATE FUNCTION half(n INT) RETURNS INT NO SQL RETURN n DIV 2");
    try (Twin other = deployment.twin()) {
      twin.agree("INSERT INTO parents (v) VALUES (1)");
      other.agree("INSERT INTO parents (v) VALUES (2)");
      twin.agree("CALL adopt(3, @total)");
      other.agree(
          "INSERT INTO children VALUES (0, 5)",
          "BEGIN",
          "CALL guards.adopt(1, @total)",
          "ROLLBACK");
      for (Twin each : List.of(twin, other)) {
        each.agree(
            "SELECT @total, @calls, @last, LAST_INSERT_ID()",
            "SELECT parent, half(v) FROM children");
      }
    }
    twin.agree("CREATE PROCEDURE lists() SELECT 1");
    twin.agree("CALL lists()");
    twin.agree(
        "DROP PROCEDURE lists",
        "DROP PROCEDURE adopt",
        "DROP FUNCTION half",
        "DROP TABLE parents, children");
  }

  @Test
  void namedStatementsWork() {
    twin.agree(
        "SET @sql = 'SELECT id, MD5(?) AS v FROM t WHERE id > ? ORDER BY id LIMIT ?, ?', @v = 'a\\\\'' OR `1', @one = 1",
        "PREPARE `Pa``ge` FROM @sql",
        "SET @sql = NULL",
        "EXECUTE `pa``ge` USING @v, @one, @one, @one",
        "PREPARE adds FROM 'INSERT INTO t VALUES (?)'",
        "SET @id = 10",
        "BEGIN",
        "EXECUTE adds USING @id",
        "SELECT ROW_COUNT()",
        "SELECT * FROM t",
        "ROLLBACK",
        "PREPARE finds FROM 'SELECT id FROM t WHERE id = ?'",
        "EXECUTE finds USING @one",
        "EXECUTE finds USING @v",
        "PREPARE none FROM 'DO 1'",
        "EXECUTE none");
    twin.failAlike("EXECUTE adds");
    twin.failAlike("PREPARE wrong FROM 'SELECT nothing FROM t'");
    twin.failAlike("PREPARE wrong FROM 'SELECT 1; SELECT 2'");
    try (Twin other = deployment.twin()) {
      other.failAlike("EXECUTE adds USING @id");
    }
    twin.agree("DEALLOCATE PREPARE adds");
    twin.failAlike("DROP PREPARE adds");
  }
}
