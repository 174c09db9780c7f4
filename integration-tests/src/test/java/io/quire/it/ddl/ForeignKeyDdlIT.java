package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Gateways;
import io.quire.it.rig.Program;
import io.quire.it.rig.Shards;
import io.quire.it.rig.StockClients;
import io.quire.it.rig.Twin;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Foreign keys are defined, named, shown and defended as on one MySQL, wherever their tables lie.
 */
class ForeignKeyDdlIT {
  private static final String MAP =
      """
      sp: { method: mod, shard_key: id, physical: [s0.sp_0, s1.sp_1] }
      sc: { method: mod, shard_key: id, physical: [s0.sc_0, s1.sc_1] }
      bp: { method: broadcast }
      bc: { method: broadcast }
      """;
  private static final String PARENT = "id INT PRIMARY KEY, a INT, b VARCHAR(9), UNIQUE ab (id, b)";
  private static final List<String> KEYS =
      List.of(
          "SELECT * FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = DATABASE() ORDER BY CONSTRAINT_NAME",
          "SELECT * FROM information_schema.KEY_COLUMN_USAGE WHERE TABLE_SCHEMA = DATABASE() ORDER BY TABLE_NAME, CONSTRAINT_NAME, ORDINAL_POSITION",
          "SELECT * FROM information_schema.TABLE_CONSTRAINTS WHERE TABLE_SCHEMA = DATABASE() ORDER BY TABLE_NAME, CONSTRAINT_NAME");

  @AutoClose private static Gateways gateways;

  @AutoClose private final Twin twin = gateways.get(0).twin();

  /** Looks at the schema through the gateway that did not change it. */
  @AutoClose
  private final Twin other = new Twin(gateways.get(1).connect(), gateways.get(0).oracle());

  @BeforeAll
  static void serve() {
    gateways = new Gateways(new Deployment("foreign_key_ddl", MAP).withoutTls(), 2, "").serve();
  }

  @BeforeEach
  void dropAll() {
    for (Client client : List.of(twin.gateway(), twin.oracle())) {
      client.run(
          "SET foreign_key_checks = 0",
          "DROP TABLE IF EXISTS sp, sc, bp, bc, pp, pc, moved, third",
          "SET foreign_key_checks = 1");
    }
  }

  @Test
  void rowsAreNotCheckedAgainstATemporaryTableThatHidesTheParent() {
    twin.agree(
        "CREATE TABLE pp (id INT PRIMARY KEY)",
        "CREATE TABLE sc (id INT PRIMARY KEY, parent INT)",
        "INSERT INTO sc VALUES (1, 7)",
        "CREATE TEMPORARY TABLE pp (id INT PRIMARY KEY)",
        "INSERT INTO pp VALUES (7)");
    twin.refused("ALTER TABLE sc ADD FOREIGN KEY (parent) REFERENCES pp (id)");
    twin.agree("DROP TEMPORARY TABLE pp", "SHOW CREATE TABLE sc");
  }

  /** Each gives the same answer or error, and leaves the same schema. */
  private void alike(String script) {
    for (String sql : script.lines().toList()) {
      Answer expected = twin.oracle().answer(sql);
      Answer actual = twin.gateway().answer(sql);
      if (expected instanceof Answer.Failure failure && failure.code() == 1452) {
        // MySQL names its own temporary copy of the table.
        Twin.assertSame(sql, actual, expected);
      } else {
        assertThat(actual).as(sql).isEqualTo(expected);
      }
      try {
        other.agree("SHOW TABLES");
        other.oracle().column("SHOW TABLES").forEach(t -> other.agree("SHOW CREATE TABLE " + t));
        // A union of an ENUM column and a text is a VARCHAR, so only the rows are compared.
        KEYS.forEach(
            query -> assertThat(other.gateway().rows(query)).isEqualTo(other.oracle().rows(query)));
      } catch (AssertionError difference) {
        throw new AssertionError("After " + sql + ": " + difference.getMessage(), difference);
      }
    }
  }

  private static String on(String child, String parent, String script) {
    return script.replace("$c", child).replace("$p", parent);
  }

  @ParameterizedTest
  @CsvSource({"sc, sp", "sc, pp", "sc, bp", "pc, sp", "bc, sp", "bc, pp", "bc, bp"})
  void aKeyIsNamedShownAndDefended(String child, String parent) {
    twin.create(parent, PARENT);
    alike(
        on(
            child,
            parent,
            """
            CREATE TABLE $c (id INT PRIMARY KEY, p INT, q INT, FOREIGN KEY (p) REFERENCES $p (id) ON DELETE CASCADE)
            ALTER TABLE $c ADD CONSTRAINT a_key FOREIGN KEY (q) REFERENCES $p (id) ON UPDATE SET NULL ON DELETE RESTRICT
            DROP TABLE $p
            TRUNCATE $p
            ALTER TABLE $c DROP q
            ALTER TABLE $c DROP FOREIGN KEY a_key
            DROP TABLE $p, $c
            """));
  }

  @ParameterizedTest
  @CsvSource({"sc, pp", "pc, sp"})
  void wrongDefinitionsGetMySqlsErrors(String child, String parent) {
    twin.create(parent, PARENT);
    twin.create(
        "third",
        "id INT PRIMARY KEY, up INT, CONSTRAINT taken FOREIGN KEY (up) REFERENCES third (id)");
    alike(
        on(
            child,
            parent,
            """
            CREATE TABLE $c (id INT PRIMARY KEY, p BIGINT, FOREIGN KEY (p) REFERENCES $p (id))
            CREATE TABLE $c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES $p (a))
            CREATE TABLE $c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES $p (nothing))
            CREATE TABLE $c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES bp (id), FOREIGN KEY (p) REFERENCES $p (id))
            CREATE TABLE $c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p, id) REFERENCES $p (id))
            CREATE TABLE $c (id INT PRIMARY KEY, p INT NOT NULL, FOREIGN KEY (p) REFERENCES $p (id) ON DELETE SET NULL)
            CREATE TABLE $c (id INT PRIMARY KEY, p INT, CONSTRAINT TAKEN FOREIGN KEY (p) REFERENCES $p (id))
            CREATE TABLE $c (id INT PRIMARY KEY, p INT, CONSTRAINT mine FOREIGN KEY (p) REFERENCES $p (id))
            CREATE TABLE IF NOT EXISTS $c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES $p (id))
            ALTER TABLE third ADD CONSTRAINT mine FOREIGN KEY (up) REFERENCES third (id)
            ALTER TABLE $c ADD CONSTRAINT mine FOREIGN KEY (id) REFERENCES $p (id)
            ALTER TABLE $c DROP FOREIGN KEY taken
            ALTER TABLE $c DROP INDEX mine
            ALTER TABLE $c MODIFY p BIGINT
            ALTER TABLE $p MODIFY id BIGINT
            ALTER TABLE $p DROP PRIMARY KEY, DROP INDEX ab
            ALTER TABLE $p PARTITION BY HASH (id) PARTITIONS 2
            ALTER TABLE moved ADD FOREIGN KEY (id) REFERENCES sp (id)
            DROP TABLE $p, moved
            """));
  }

  @ParameterizedTest
  @CsvSource({"sc, sp", "pc, sp"})
  void keysFollowChangesOfTheirColumnsAndIndexes(String child, String parent) {
    twin.create(parent, PARENT);
    twin.create("third", "id INT PRIMARY KEY");
    alike(
        on(
            child,
            parent,
            """
            CREATE TABLE $c (FOREIGN KEY own_index (p, b) REFERENCES $p (id, b), id INT PRIMARY KEY, p INT REFERENCES $p (id), b VARCHAR(9), up INT, CONSTRAINT positive CHECK (id > 0), FOREIGN KEY (up) REFERENCES $c (id))
            ALTER TABLE $c ADD t INT, ADD FOREIGN KEY (t) REFERENCES third (id), ADD (u INT, FOREIGN KEY (u) REFERENCES $p (id))
            ALTER TABLE $c CHANGE p parent_id INT, DROP CHECK positive
            CREATE INDEX u ON $c (u, t)
            ALTER TABLE $c ADD INDEX (parent_id, b, t)
            ALTER TABLE $c DROP CONSTRAINT $c_ibfk_1, DROP b
            ALTER TABLE $c DROP FOREIGN KEY $c_ibfk_3, DROP FOREIGN KEY $c_ibfk_2, DROP INDEX up
            ALTER TABLE $c ADD FOREIGN KEY (up) REFERENCES $c (id)
            TRUNCATE $c
            """));
  }

  /** MySQL 8.4.2 answers these statements with error 1146, although it has done them. */
  @Test
  void keysFollowAParentsRenamedColumn() {
    String child = "id INT PRIMARY KEY, b VARCHAR(9), FOREIGN KEY (id, b) REFERENCES %s (id, b)";
    twin.create("sp", PARENT);
    twin.create("pp", PARENT);
    twin.create("pc", child.formatted("sp"));
    twin.create("sc", child.formatted("pp"));
    twin.create("third", child.formatted("pp"));
    twin.gateway().run("ALTER TABLE sp RENAME COLUMN b TO bb");
    twin.oracle().answer("ALTER TABLE sp RENAME COLUMN b TO bb");
    alike("ALTER TABLE pp RENAME COLUMN b TO bb");
    assertThat(
            other
                .gateway()
                .column(
                    "SELECT REFERENCED_COLUMN_NAME FROM information_schema.KEY_COLUMN_USAGE WHERE TABLE_NAME IN ('pc', 'sc') AND ORDINAL_POSITION = 2"))
        .containsExactly("bb", "bb");
  }

  @Test
  void aKeyThatAnEventWouldBypassIsRefused() {
    twin.create("pp", PARENT);
    twin.gateway().run("CREATE EVENT purge_old ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM pp");
    String create = "CREATE TABLE sc (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES pp (id))";
    twin.refused(create);
    twin.gateway().run("DROP EVENT purge_old");
    twin.agree(create);
  }

  @Test
  void aDumpLoadsAgainWithItsKeys(@TempDir Path folder) throws IOException {
    twin.create("sp", PARENT);
    twin.create("pp", "id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES sp (id)");
    twin.create(
        "bc",
        "id INT PRIMARY KEY, CONSTRAINT up FOREIGN KEY (id) REFERENCES pp (id) ON DELETE CASCADE");
    twin.agree(
        "INSERT INTO sp (id) VALUES (1)", "INSERT INTO pp VALUES (1)", "INSERT INTO bc VALUES (1)");
    Deployment deployment = gateways.get(0);
    Program.Outcome dump =
        StockClients.mysqldump(deployment.gateway(), "--no-tablespaces", deployment.database());
    assertThat(dump.status()).as(dump.err()).isZero();
    Path script = Files.writeString(folder.resolve("dump.sql"), dump.out());
    Program.Outcome load = StockClients.source(deployment.gateway(), deployment.database(), script);
    assertThat(load.status()).as(load.err()).isZero();
    alike("DELETE FROM sp\nDELETE FROM pp\nTABLE bc");
  }

  @Test
  void keysFollowARenamedPlainTable() {
    twin.create("sp", PARENT);
    twin.create("pp", PARENT);
    alike(
        """
        CREATE TABLE pc (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES sp (id))
        CREATE TABLE sc (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES pp (id))
        RENAME TABLE pc TO moved, pp TO pc, moved TO pp
        RENAME TABLE pp TO third, moved TO pp
        ALTER TABLE pp RENAME TO moved, ADD z INT
        DROP TABLE moved
        CREATE TABLE moved (id INT PRIMARY KEY)
        """);
  }

  @Test
  void aParentMayComeLaterAsInADump() {
    alike(
        """
        CREATE TABLE sc (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES pp (id))
        SET foreign_key_checks = 0
        CREATE TABLE sc (id INT PRIMARY KEY, p INT, KEY k (p), CONSTRAINT sc_ibfk_7 FOREIGN KEY (p) REFERENCES pp (id), FOREIGN KEY (id) REFERENCES sp (id))
        CREATE TABLE pp (id BIGINT PRIMARY KEY)
        CREATE TABLE pp (id INT PRIMARY KEY)
        CREATE TABLE sp (other INT PRIMARY KEY)
        CREATE TABLE sp (id INT PRIMARY KEY)
        TRUNCATE sp
        DROP TABLE pp
        """);
    twin.agree("SET sql_mode = 'ANSI_QUOTES'", "SHOW CREATE TABLE sc");
  }

  @ParameterizedTest
  @CsvSource({"sc, sp", "sc, pp", "pc, sp", "bc, pp"})
  void existingRowsAreChecked(String child, String parent) {
    twin.create(parent, PARENT);
    twin.create(child, "id INT PRIMARY KEY, p INT, b VARCHAR(9)");
    twin.fill(parent, 5, i -> i + ", 0, 'x'");
    twin.fill(child, 6, i -> (i + 1) + ", NULLIF(" + i + ", 2), 'X'");
    alike(
        on(
            child,
            parent,
            """
            ALTER TABLE $c ADD FOREIGN KEY (p) REFERENCES $p (id)
            ALTER TABLE $c ADD n INT NOT NULL DEFAULT 9, ADD FOREIGN KEY (n) REFERENCES $p (id)
            DELETE FROM $c WHERE p = 5
            ALTER TABLE $c RENAME COLUMN p TO r, ADD FOREIGN KEY (r, b) REFERENCES $p (id, b)
            ALTER TABLE $c ADD n INT NOT NULL DEFAULT 3, ADD m INT, ADD FOREIGN KEY (n) REFERENCES $p (id), ADD FOREIGN KEY (m) REFERENCES $p (id)
            ALTER TABLE $c ADD FOREIGN KEY (id) REFERENCES $p (id)
            SET foreign_key_checks = 0
            ALTER TABLE $c ADD FOREIGN KEY (id) REFERENCES $p (id)
            """));
  }

  @Test
  void informationSchemaLabelsItsColumnsInCapitals() {
    twin.create("sc", "id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES sc (id)");
    twin.agree(
        "SELECT constraint_name, k.`column_name`, table_name AS table_name, UPPER(column_name)"
            + " FROM information_schema.key_column_usage k WHERE table_schema = DATABASE() ORDER BY column_name");
  }

  @Test
  void aRefusalCommitsNothing() {
    twin.create("pp", "id INT, UNIQUE (id)");
    twin.gateway().run("BEGIN", "INSERT INTO pp VALUES (1)");
    twin.refused("CREATE TABLE sc (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES pp (id))");
    twin.gateway().run("ROLLBACK");
    twin.agree("TABLE pp", "SHOW TABLES");
  }

  @Test
  void uninstallSaysWhichKeysEndAndLeavesNoRecord() {
    try (Deployment own =
        new Deployment(
                "foreign_key_uninstall",
                "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }")
            .serve()) {
      try (Client client = own.connect()) {
        client.run(
            "CREATE TABLE t (id INT PRIMARY KEY)",
            "CREATE TABLE p (id INT, FOREIGN KEY (id) REFERENCES t (id))");
      }
      own.stop();
      assertThat(own.command("uninstall"))
          .contains(
              "ALTER TABLE `p` ADD CONSTRAINT `p_ibfk_1` FOREIGN KEY (`id`) REFERENCES `t` (`id`)");
      try (Shards shards = own.shards()) {
        assertThat(shards.home().column("SHOW TABLES")).containsExactly("p");
      }
    }
  }
}
