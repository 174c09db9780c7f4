package io.quire.it.counter;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Plans;
import io.quire.it.rig.Shards;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What others do to physical tables leaves no count or page wrong, nor a column for long. */
class BehindTheGatewayIT {
  private static final int ROWS = 8000;
  private static final String COLUMNS =
      "(id INT PRIMARY KEY, create_time DATETIME, status INT, KEY (create_time, id))";
  private static final String COUNT = "SELECT COUNT(*) FROM t";
  private static final String WARNING = " is scanned until ";

  @AutoClose
  private final Deployment deployment =
      new Deployment("behind", eightTables("t", "mod", "id", "count_by: [status]"))
          .withoutTls()
          .withTimeouts("counterCheck=1000");

  @AutoClose private final Shards shards = deployment.shards();

  @BeforeEach
  void shardByHand() {
    shards.onEachTable("CREATE TABLE t_%d " + COLUMNS);
    IntStream.range(0, 8).forEach(this::fill);
  }

  private void fill(int table) {
    shards
        .of(table)
        .fill(
            "t_" + table,
            ROWS / 8,
            i -> (8 * i + table) + ", " + time(300L * scatter(8 * i + table, 5000)) + ", " + i % 3);
  }

  @Test
  void everyKindOfChangeIsNoticedByGatewaysThatRunOrStartLater() {
    deployment.command("install", "--rest", "0");
    try (Deployment reader = readOnlySibling();
        Client client = reader.connect()) {
      awaitCounted(client, 8);
      changeSevenTables(client);
      assertCounted(client, 1);
      assertThat(shards.sum("SELECT COUNT(*) FROM _quire_counters"))
          .as("counters that still call themselves ready")
          .isEqualTo(8);
      awaitWarnings(reader);
      assertThat(exactSizesInTheConsole(reader)).isEqualTo(1);

      try (Client late = deployment.serve().connect()) {
        answersEqualTheRows(late);
        awaitWarnings(deployment);
        assertThat(shards.sum("SELECT COUNT(*) FROM _quire_counters")).isEqualTo(1);

        assertThat(deployment.command("install", "--rest", "0"))
            .containsOnlyOnce("already counted");
        awaitCounted(client, 8);
        shards
            .s0()
            .run("DELETE FROM old_0 WHERE id < 800", "INSERT INTO ghost_1 VALUES (-7, NULL, 1)");
        shards.onEachTable("DELETE FROM t_%d WHERE id < 80");
        answersEqualTheRows(client);
        shards.s0().run("DROP TABLE old_0");

        late.run("OPTIMIZE TABLE t", "ALTER TABLE t ADD note INT");
        shards.s1().run("TRUNCATE t_7");
        answersEqualTheRows(late);
        awaitCounted(late, 7);
        Await.until(
            "the truncated table is marked",
            () -> shards.sum("SELECT COUNT(*) FROM _quire_seals WHERE flaw <> ''") == 1);
      }
    }
  }

  @Test
  @LongRun
  void countersThatCannotBeWatchedAreNotBelieved() {
    deployment.command("install", "--rest", "0");
    try (Client client = deployment.serve().connect();
        Shards holder = deployment.shards()) {
      awaitCounted(client, 8);
      // Only the watch reads this table, so clients' statements go on.
      holder.s1().run("LOCK TABLES _quire_seals WRITE");
      Await.until("the watch fails", () -> deployment.process().log().contains("Cannot watch"));
      shards.s1().run("TRUNCATE t_4");
      answersEqualTheRows(client);
      assertCounted(client, 4);
      assertThat(AdminClient.of(deployment).metric("quire_counter_distrusted")).isEqualTo(4);

      holder.s1().run("UNLOCK TABLES");
      awaitCounted(client, 7);
      answersEqualTheRows(client);
    }
  }

  private static long exactSizesInTheConsole(Deployment gateway) {
    AdminClient admin = AdminClient.of(gateway);
    return admin
        .send("GET", "api/census?table=t", admin.bearer("report", "secret"))
        .json()
        .getJsonArray("parts")
        .stream()
        .filter(part -> ((JsonObject) part).getBoolean("exact"))
        .count();
  }

  private Deployment readOnlySibling() {
    Deployment reader = deployment.sibling();
    reader.setMap("read_only: true\n" + reader.map());
    return reader.serve();
  }

  /** The reader's very next statements must know of each change. */
  private void changeSevenTables(Client reader) {
    Client s0 = shards.s0();
    Client s1 = shards.s1();
    // A swap. The triggers follow the old table, and go on writing under its old name.
    s0.run(
        "CREATE TABLE new_0 LIKE t_0",
        "INSERT INTO new_0 SELECT * FROM t_0 WHERE id > 80",
        "RENAME TABLE t_0 TO old_0, new_0 TO t_0");
    answersEqualTheRows(reader);
    // As gh-ost copies triggers. That is DDL on another table, which no reader opens.
    s0.run(
        "CREATE TABLE ghost_1 LIKE t_1",
        "CREATE TRIGGER _quire_insert_t_1_v2 AFTER INSERT ON ghost_1 FOR EACH ROW "
            + body(s0, "_quire_insert_t_1"),
        "INSERT INTO ghost_1 SELECT * FROM t_1");
    awaitCounted(reader, 6);
    // As pt-online-schema-change moves them: the same name and text, and rows missed in between.
    String delete = body(s0, "_quire_delete_t_2");
    s0.run(
        "DROP TRIGGER _quire_delete_t_2",
        "DELETE FROM t_2 WHERE id > 7000",
        "CREATE TRIGGER _quire_delete_t_2 AFTER DELETE ON t_2 FOR EACH ROW " + delete);
    answersEqualTheRows(reader);
    s0.run("DROP TRIGGER _quire_update_t_3", "UPDATE t_3 SET status = 1");
    answersEqualTheRows(reader);
    s1.run("TRUNCATE t_4");
    fill(4);
    answersEqualTheRows(reader);
    // A client's variables have its connection reset, which closes its prepared statements.
    reader.run("SET @mine = 7");
    assertThat(reader.number(COUNT)).isEqualTo(shards.scan("t"));
    s1.run("TRUNCATE t_5");
    assertThat(reader.number(COUNT)).isEqualTo(shards.scan("t"));
    assertThat(reader.number("SELECT @mine")).isEqualTo(7);
    // It changes values and fires no trigger.
    s1.run(
        "SET sql_mode = ''",
        "ALTER TABLE t_6 DROP status, ADD status INT DEFAULT 1 AFTER create_time");
    answersEqualTheRows(reader);
  }

  @Test
  void tablesThatDifferServeTheirCommonColumns() {
    try (Client client = deployment.serve().connect()) {
      shards.s0().run("ALTER TABLE t_0 ADD note INT FIRST");
      shards
          .s1()
          .run(
              "ALTER TABLE t_5 MODIFY id BIGINT, MODIFY status BIGINT AFTER id",
              "INSERT INTO t_5 (id, status) VALUES (8000000005, 9000000000)");
      Await.until(
          "the stub has the wider key",
          () -> client.rows("DESCRIBE t").get(0).get(1).startsWith("bigint"));
      for (int life = 0; life < 2; life++) {
        try (Client each = (life == 0 ? deployment : deployment.serve()).connect()) {
          assertThat(each.column("DESCRIBE t")).containsExactly("id", "create_time", "status");
          assertThat(each.rows("SELECT * FROM t WHERE id = 8000000005"))
              .containsExactly(List.of("8000000005", Answer.NULL, "9000000000"));
          assertThat(each.rows("SELECT * FROM t ORDER BY create_time, id LIMIT 3000, 50"))
              .hasSize(50)
              .allMatch(row -> row.size() == 3);
          assertThat(
                  each.column(
                      "SELECT RANK() OVER (ORDER BY status), status FROM t ORDER BY status DESC LIMIT 1"))
              .containsExactly(Integer.toString(ROWS + 1));
          each.run(
              "INSERT INTO t VALUES (8008, NULL, 1), (8013, NULL, 2)",
              "DELETE FROM t WHERE id IN (8008, 8013)");
          assertThat(each.failure("UPDATE t SET note = 1").code()).isEqualTo(1412);
          assertThat(deployment.process().log()).contains("only those common to all");
        }
      }
    }
    try (Client client = deployment.connect()) {
      shards.onEachTable(
          "ALTER TABLE t_%d MODIFY id BIGINT FIRST, MODIFY create_time DATETIME AFTER id, MODIFY status BIGINT AFTER create_time");
      shards.s0().run("ALTER TABLE t_0 DROP note");
      shards.onEachTable("ALTER TABLE t_%d ADD note INT");
      Await.until("the new column is served", () -> client.column("DESCRIBE t").contains("note"));
      client.run("UPDATE t SET note = 1");
      assertThat(client.rows("SELECT * FROM t WHERE id = 3").get(0)).hasSize(4);
    }
  }

  @Test
  void partitionsAreWatchedAndTriggersThatNameALostColumnAreDropped() {
    String ranges =
        " PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (4000), PARTITION high VALUES LESS THAN MAXVALUE)";
    String perTable = shards.s1().column("SELECT @@innodb_file_per_table").get(0);
    shards.s1().run("SET GLOBAL innodb_file_per_table = ON", "CREATE TABLE archive " + COLUMNS);
    shards
        .s1()
        .run(
            "CREATE TABLE parted " + COLUMNS + ranges,
            "DROP TABLE t_7",
            "CREATE TABLE t_7 " + COLUMNS);
    shards
        .s1()
        .run(
            "INSERT INTO t_7 VALUES (7, '2024-01-01', 1)",
            "INSERT INTO parted VALUES (7, '2024-01-01', 1), (15, '2030-01-01', 1)");
    for (int table = 4; table < 7; table++) {
      shards.s1().run("DROP TABLE t_" + table, "CREATE TABLE t_" + table + COLUMNS + ranges);
      fill(table);
    }
    shards.s1().run("SET GLOBAL innodb_file_per_table = " + perTable);
    deployment.command("install", "--rest", "0");
    try (Client client = deployment.serve().connect()) {
      awaitCounted(client, 8);
      for (String change :
          List.of(
              "ALTER TABLE t_4 TRUNCATE PARTITION high",
              "ALTER TABLE t_5 EXCHANGE PARTITION high WITH TABLE archive",
              "DELETE FROM t_6 WHERE id < 100",
              "ALTER TABLE parted EXCHANGE PARTITION low WITH TABLE t_7")) {
        shards.s1().run(change);
        answersEqualTheRows(client);
      }
      awaitCounted(client, 5);
    }

    assertWritableWithoutItsColumn(1);
    Await.until(
        "the truncated table is marked",
        () -> shards.s1().rows("SELECT 1 FROM _quire_counters WHERE table_name = 't_4'").isEmpty());
    // Its counter is distrusted already, but its triggers still run.
    assertWritableWithoutItsColumn(4);
  }

  private void assertWritableWithoutItsColumn(int table) {
    Client shard = shards.of(table);
    shard.run("ALTER TABLE t_" + table + " RENAME COLUMN status TO state");
    String insert = "INSERT INTO t_%d VALUES (%d, NULL, 1)".formatted(table, table - 8);
    Await.until("the table can be written", () -> shard.answer(insert) instanceof Answer.Affected);
    Await.until(
        "the triggers are gone",
        () -> shard.rows("SHOW TRIGGERS LIKE 't_" + table + "'").isEmpty());
  }

  @Test
  @LongRun
  void installIsPrintableWaitsBrieflyAndResumesAndUninstallTakesOneTable() throws Exception {
    List<String> before = shards.objects();
    String script = deployment.attempt("install", "--print").out();
    assertThat(shards.objects()).isEqualTo(before);
    // Only the first shard's part is applied, as by an install that was stopped half way.
    String first = script.substring(script.indexOf("USE"), script.indexOf("-- Shard s1"));
    first
        .lines()
        .filter(line -> line.startsWith("CREATE") || line.startsWith("SET"))
        .forEach(line -> shards.s0().run(line.replaceFirst(";+$", "")));
    String made =
        "SELECT created FROM information_schema.triggers WHERE trigger_schema = DATABASE() ORDER BY trigger_name";
    List<String> printed = shards.s0().column(made);
    assertThat(printed).hasSize(12);

    try (Shards holder = deployment.shards()) {
      holder.s1().run("BEGIN", "DELETE FROM t_6 WHERE id = 6");
      CompletableFuture<String> install =
          CompletableFuture.supplyAsync(() -> deployment.command("install"));
      // The server measures the wait, and fails a writer that has queued for longer.
      shards.s1().run("SET lock_wait_timeout = 2");
      for (int round = 0; round < 2; round++) {
        Await.until(
            "install waits for the table",
            () ->
                shards.s1().rows("SHOW FULL PROCESSLIST").stream()
                    .anyMatch(
                        row ->
                            row.toString().contains("metadata lock")
                                && row.toString().contains("_quire_insert_t_6")));
        shards.s1().run("DELETE FROM t_6 WHERE id = " + (14 + 8 * round));
      }
      // A tool's copy of a trigger, which comes after install has listed that database's.
      shards
          .s1()
          .run(
              "CREATE TRIGGER copied AFTER DELETE ON t_7 FOR EACH ROW "
                  + body(shards.s1(), "_quire_delete_t_5").replace("X'745f35'", "X'745f37'"));
      holder.s1().run("COMMIT");
      install.get();
    }
    shards.s1().run("DELETE FROM t_7 WHERE id < 80");
    assertThat(shards.s0().column(made)).isEqualTo(printed);

    try (Client client = deployment.serve().connect()) {
      awaitCounted(client, 8);
      answersEqualTheRows(client);
      deployment.command("uninstall", "s0.t_2");
      client.run("ALTER TABLE t MODIFY status BIGINT");
      awaitCounted(client, 7);
      answersEqualTheRows(client);
      assertThat(shards.objects())
          .contains("home.t")
          .noneMatch(name -> name.endsWith("insert_t_2"));
      assertThat(deployment.process().log()).doesNotContain(WARNING);
    }
  }

  private static String body(Client shard, String trigger) {
    return shard
        .column(
            "SELECT action_statement FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND trigger_name = '"
                + trigger
                + "'")
        .get(0);
  }

  private static void awaitWarnings(Deployment gateway) {
    Await.until(
        "seven tables are warned of",
        () ->
            IntStream.range(0, 7)
                .allMatch(table -> gateway.process().log().contains("t_" + table + WARNING)));
    assertThat(gateway.process().log()).doesNotContain("t_7" + WARNING);
  }

  private static void assertCounted(Client client, int tables) {
    assertThat(Plans.scanned(client, COUNT)).isEqualTo(8 - tables);
  }

  private static void awaitCounted(Client client, int tables) {
    Await.until(
        tables + " tables are counted by their counters",
        () -> Plans.scanned(client, COUNT) == 8 - tables);
  }

  private void answersEqualTheRows(Client client) {
    String ordered = "SELECT id FROM t ORDER BY create_time, id";
    assertThat(client.number(COUNT)).isEqualTo(shards.scan("t"));
    assertThat(client.number(COUNT + " WHERE status = 1"))
        .isEqualTo(shards.sizes("t", "status = 1").stream().mapToLong(Long::longValue).sum());
    assertThat(client.column(ordered + " LIMIT 5000, 20"))
        .isEqualTo(client.column(ordered).subList(5000, 5020));
  }
}
