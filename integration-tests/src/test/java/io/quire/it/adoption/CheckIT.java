package io.quire.it.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Program;
import io.quire.it.rig.Shards;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code check} says of grants, settings and rows. */
class CheckIT {
  private static final Pattern GRANT = Pattern.compile("GRANT [^;]*;");

  @AutoClose
  private final Deployment deployment =
      new Deployment("checked", "t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1] }");

  @AutoClose private final Shards shards = deployment.shards();

  private void create(String columns) {
    shards.s0().run("CREATE TABLE t_0 (" + columns + ")");
    shards.s1().run("CREATE TABLE t_1 (" + columns + ")");
  }

  private void useNewAccount(String... grants) {
    for (Client server : List.of(shards.s0(), shards.s1())) {
      server.run("DROP USER IF EXISTS audited", "CREATE USER audited IDENTIFIED BY 'pw'");
      server.run(grants);
    }
    deployment.setMap(deployment.map().replaceAll("mysql://[^@]*@", "mysql://audited:pw@"));
  }

  private boolean isMariaDb() {
    return shards.home().column("SELECT VERSION()").get(0).contains("MariaDB");
  }

  @Test
  void listsEachLackWithItsCostAndAFixThatWorks() {
    create("k INT PRIMARY KEY");
    useNewAccount("GRANT SELECT ON `checked%`.* TO audited");
    Program.Outcome outcome = deployment.attempt("check");
    assertThat(outcome.status()).isEqualTo(1);
    assertThat(outcome.out())
        .contains(
            "lacks INSERT, UPDATE, DELETE, CREATE, DROP on checked.",
            "does not start",
            "TRIGGER on checked_1",
            "counts scan",
            "lacks PROCESS",
            "guessed after 3 seconds",
            "innodb_flush_log_at_trx_commit is 2")
        .doesNotContain("lacks SELECT on checked");
    if (!isMariaDb()) {
      assertThat(outcome.out())
          .contains(
              "log_bin_trust_function_creators is off",
              "which is why counts and deep pages are slower",
              "performance_schema is off",
              "lacks XA_RECOVER_ADMIN",
              "Writes across servers are refused",
              "data_lock_waits",
              "metadata_locks",
              "sync_binlog is 0");
    }
    String allowing = deployment.map();
    deployment.setMap("cross_server_writes: refuse\n" + allowing);
    assertThat(deployment.attempt("check").out()).contains("lacks PROCESS").doesNotContain("XA_");
    deployment.setMap(allowing);
    for (String grant :
        GRANT.matcher(outcome.out()).results().map(found -> found.group()).distinct().toList()) {
      shards.s0().run(grant);
      shards.s1().run(grant);
    }
    assertThat(deployment.command("check")).doesNotContain("GRANT ").contains("The map is sound.");
  }

  @Test
  void countsActiveRolesAndGrantsOnTables() {
    create("k INT PRIMARY KEY");
    useNewAccount(
        "DROP ROLE IF EXISTS keeper, idler",
        "CREATE ROLE keeper, idler",
        "GRANT ALL ON `ch_cked`.* TO keeper",
        "GRANT PROCESS ON *.* TO idler",
        "GRANT keeper TO audited",
        "GRANT idler TO audited",
        "SET DEFAULT ROLE keeper " + (isMariaDb() ? "FOR" : "TO") + " audited");
    shards.s0().run("GRANT SELECT ON t_0 TO audited");
    shards.s1().run("GRANT INSERT ON t_1 TO audited");
    Program.Outcome outcome = deployment.attempt("check");
    assertThat(outcome.status()).isEqualTo(1);
    assertThat(outcome.out())
        .contains(
            "lacks SELECT on checked_1.", "lacks UPDATE, DELETE on checked_1.", "lacks PROCESS")
        .doesNotContain("lacks SELECT on checked_0.", " on checked.");
    shards.s1().run("GRANT SELECT ON t_1 TO audited");
    assertThat(deployment.command("check", "--read-only"))
        .doesNotContain("on checked", "PROCESS", "XA_", "sync_binlog", "run install");
  }

  @Test
  void saysAllThatServeCreates() {
    create("k INT AUTO_INCREMENT PRIMARY KEY");
    deployment.setTables(
        "t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1], ids: global }");
    List<String> before = shards.objects();
    String said = deployment.command("check");
    assertThat(shards.objects()).isEqualTo(before);
    deployment.serve().stop();
    List<String> made = new ArrayList<>(shards.objects());
    made.removeAll(before);
    List<String> announced =
        Pattern.compile("(?m)^  (\\w+\\.\\w+): ")
            .matcher(said)
            .results()
            .map(found -> found.group(1))
            .toList();
    assertThat(announced).as(said).containsExactlyInAnyOrderElementsOf(made);
    assertThat(deployment.command("check")).contains("serve would create nothing.");
  }

  @ParameterizedTest
  @ValueSource(strings = {", PRIMARY KEY (n)", ", PRIMARY KEY (kind, name, day, n)", ""})
  void findsMisplacedRowsThatSamplesMiss(String primaryKey) {
    create(
        "kind ENUM('z', 'a'), name CHAR(2) CHARACTER SET latin1, day DATE, n INT, k BIGINT"
            + primaryKey);
    IntFunction<String> start =
        i ->
            "%d, '%s', '2024-01-0%d', %d, "
                .formatted(1 + i / 2500, List.of("a", "B", "é").get(i % 3), 1 + i % 2, i);
    shards.s0().fill("t_0", 5000, i -> start.apply(i) + (i == 2502 ? 7 : 2 * i));
    shards.s1().fill("t_1", 5000, i -> start.apply(i) + (i >= 2400 && i < 2412 ? "NULL" : "-1"));
    Program.Outcome outcome = deployment.attempt("check", "--rows", "--rows-per-second=1000000");
    assertThat(outcome.status()).isEqualTo(1);
    assertThat(outcome.out())
        .contains(
            "s0.t_0 holds the row with k = 7",
            "belongs in s1.t_1",
            "k = NULL",
            "s1.t_1 holds 2 more.",
            "t: 10000 rows read, 13 misplaced.");
    assertThat(outcome.err()).contains("[2/2] s1.t_1: 5000 rows, 12 misplaced");
  }

  @Test
  void readsRowsNoFasterThanItIsTold() {
    create("k INT PRIMARY KEY");
    shards.s0().fill("t_0", 300, i -> "" + 2 * i);
    long began = System.nanoTime();
    assertThat(deployment.command("check", "--rows", "--rows-per-second=100"))
        .contains("300 rows read, 0 misplaced", "The map is sound.");
    assertThat(System.nanoTime() - began).isGreaterThan(3_000_000_000L);
    assertThat(deployment.attempt("check", "--rows", "--rows-per-second=0").status()).isEqualTo(2);
  }
}
