package io.quire.it.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Writers;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A table's pages need one connection to each server, however many physical tables lie there. */
@LongRun
class ManyTablesIT {
  private static final int TABLES = 256;
  private static final int ROWS = 20_000;

  @AutoClose
  private final Deployment deployment =
      new Deployment(
          "many_tables",
          "t: { method: mod, shard_key: id, physical: [\"s0.t_{0..127}\", \"s1.t_{128..255}\"] }");

  @Test
  void pagesOf256TablesComeThroughEightConnectionsAServer() {
    try (Shards shards = deployment.shards()) {
      Stream.of(0, 1)
          .parallel()
          .forEach(half -> create(half == 0 ? shards.s0() : shards.s1(), half * TABLES / 2));
    }
    deployment.setMap(deployment.map() + "limits: { server_connections: 8 }\n");
    try (Client client = deployment.serve().connect()) {
      client.fill("t", ROWS, i -> "%d, '2024-01-01' + INTERVAL %d MINUTE".formatted(i, ROWS - i));
      assertThat(client.number("SELECT COUNT(*) FROM t")).isEqualTo(ROWS);
    }
    // More clients than connections.
    try (Writers readers =
        new Writers(
            12,
            i -> deployment.connect(),
            (client, round) -> assertPage(client, round * 7919 % (ROWS - 3)))) {
      readers.awaitRounds(12);
      readers.finish();
    }
  }

  private static void create(Client shard, int first) {
    for (int i = first; i < first + TABLES / 2; i++) {
      shard.run(
          "CREATE TABLE t_"
              + i
              + " (id INT PRIMARY KEY, create_time DATETIME, KEY (create_time, id))");
    }
  }

  private static void assertPage(Client client, int offset) {
    assertThat(client.column("SELECT * FROM t ORDER BY create_time, id LIMIT 3 OFFSET " + offset))
        .isEqualTo(
            IntStream.of(1, 2, 3).mapToObj(i -> Integer.toString(ROWS - offset - i)).toList());
  }
}
