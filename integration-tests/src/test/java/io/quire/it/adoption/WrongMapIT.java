package io.quire.it.adoption;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A wrong map stops the start with its line, its key and a remedy. */
class WrongMapIT {
  @AutoClose
  private final Deployment deployment =
      new Deployment("wrong_map", eightTables("t", "mod", "id", "page_key: [at, id]"));

  @AutoClose private final Shards shards = deployment.shards();

  @ParameterizedTest(name = "{1}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          method: mod        | method: modulo     | method    | hash
          shard_key: id      | shardkey: id       | shardkey  | shard_key
          s1.t_              | s9.t_              | physical  | s1
          ${APP_PASSWORD}    | ${NO_SUCH_SECRET}  | password  | NO_SUCH_SECRET
          shard_key: id      | shard_key: user_id | shard_key | user_id
          page_key: [at, id] | page_key: [on, id] | page_key  | at
          """)
  void namesTheLineTheKeyAndARemedy(String right, String wrong, String key, String remedy) {
    shards.onEachTable("CREATE TABLE t_%d (id INT PRIMARY KEY, at DATETIME)");
    String map = deployment.map().replace(right, wrong);
    long line = map.substring(0, map.indexOf(wrong) + 1).lines().count();
    deployment.setMap(map);

    assertThat(deployment.refusalToServe())
        .containsPattern("(line |\\.yaml:)" + line + "\\b")
        .contains(key, remedy);
  }

  @Test
  void namesAShardWhoseDatabaseIsMissing() {
    shards.s1().run("DROP DATABASE wrong_map_1");
    assertThat(deployment.refusalToServe()).contains("s1", "wrong_map_1");
  }

  @Test
  void namesAShardThatRefusesTheLoginAndKeepsThePasswordToItself() {
    deployment.setMap(deployment.map().replaceAll("(s1: mysql://\\w+:)[^@]*", "$1mistyped"));
    assertThat(deployment.refusalToServe()).contains("s1").doesNotContain("mistyped");
  }

  @Test
  void namesPhysicalTablesWhoseKeysDiffer() {
    shards.onEachTable("CREATE TABLE t_%d (id INT PRIMARY KEY, at DATETIME)");
    shards.s1().run("ALTER TABLE t_6 MODIFY id VARCHAR(9)");
    List<String> before = shards.objects();
    assertThat(deployment.refusalToServe()).contains("t_6");
    assertThat(shards.objects()).containsAll(before).doesNotContain("home.t");
  }
}
