package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A commit adds one to a row on each server, and is held up after its decision. No gateway may then
 * show the first row new and the second old.
 */
class UnfinishedCommitIT {
  private static final String TABLES =
      "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }";
  private static final List<String> READS =
      List.of("SELECT n FROM t WHERE id = 1", "SELECT MIN(n) FROM t");

  @ParameterizedTest
  @ValueSource(strings = {"the same", "another", "read-only", "before the marks"})
  void aReadWaitsForTheRest(String gateway) throws IOException {
    try (Relay relay = new Relay(Servers.shared().second());
        Deployment writer =
            new Deployment("unfinished", TABLES, Servers.shared().first(), relay.server());
        Deployment second = writer.sibling();
        Shards shards = writer.shards()) {
      for (int i = 0; i < 2; i++) {
        shards
            .of(4 * i)
            .run(
                "CREATE TABLE t_" + i + " (id INT PRIMARY KEY, n INT)",
                "INSERT INTO t_" + i + " VALUES (" + i + ", 0)");
      }
      if (gateway.equals("before the marks")) {
        second.serve("--read-only");
      }
      writer.serve();
      Deployment reader =
          switch (gateway) {
            case "the same" -> writer;
            case "another" -> second.serve();
            case "read-only" -> second.serve("--read-only");
            default -> second;
          };
      List<CompletableFuture<Answer>> answers = new CopyOnWriteArrayList<>();
      relay.before(
          "XA COMMIT",
          () -> {
            READS.forEach(sql -> answers.add(readAfterTheFirstRow(reader, sql)));
            // A right answer cannot come before the commit goes on, and a wrong one comes at once.
            CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                .completeOnTimeout(null, 1500, TimeUnit.MILLISECONDS)
                .join();
          });
      try (Twin twin = writer.twin()) {
        twin.oracle()
            .run(
                "CREATE TABLE t (id INT PRIMARY KEY, n INT)",
                "INSERT INTO t VALUES (0, 0), (1, 0)");
        twin.agree("UPDATE t SET n = n + 1");
        for (int i = 0; i < READS.size(); i++) {
          Twin.assertSame(READS.get(i), answers.get(i).join(), twin.oracle().answer(READS.get(i)));
        }
      }
    }
  }

  /** Such a reader locks them server by server, and a commit in another order would deadlock. */
  @Test
  void commitsLockTheirMarksInOrderBesideAReadOnlyGateway() {
    try (Deployment writer = new Deployment("ordered", TABLES).serve();
        Deployment reader = writer.sibling();
        Client client = writer.connect();
        Shards shards = writer.shards()) {
      client.run("CREATE TABLE t (id INT PRIMARY KEY)");
      reader.serve("--read-only");
      List<Client> servers = List.of(shards.home(), shards.s1());
      String site = "SELECT MAX(site) FROM _quire_marks";
      int last = servers.get(0).number(site) > servers.get(1).number(site) ? 0 : 1;
      Client first = servers.get(1 - last);
      String lock = "SELECT lane FROM _quire_marks FOR SHARE SKIP LOCKED";
      first.run("BEGIN", lock);
      client.run("BEGIN", "INSERT INTO t VALUES (" + last + ")");
      client.run("INSERT INTO t VALUES (" + (1 - last) + ")");
      CompletableFuture<Answer> told =
          CompletableFuture.supplyAsync(
              () -> client.answer("COMMIT"), task -> new Thread(task).start());
      String waiting =
          "SELECT id FROM information_schema.processlist WHERE info LIKE 'UPDATE `ordered%'";
      Await.until("the commit waits", () -> !first.column(waiting).isEmpty());
      List<String> free = servers.get(last).column(lock);
      first.run("ROLLBACK");
      assertThat(told.join()).isInstanceOf(Answer.Affected.class);
      assertThat(free).hasSize(32);
    }
  }

  @Test
  void aReadOnlyGatewayWithAnotherHomeRefusesWhatItCannotCheck() {
    try (Deployment writer = new Deployment("strange", TABLES).serve();
        Deployment reader = writer.sibling();
        Twin twin = writer.twin();
        Shards shards = writer.shards()) {
      twin.agree(
          "CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (0, 0), (1, 0)");
      shards.home().run("DROP DATABASE IF EXISTS strange_apart", "CREATE DATABASE strange_apart");
      reader.setMap(reader.map().replace("/strange\n", "/strange_apart\n"));
      try (Client client = reader.serve("--read-only").gateway().connect("strange_apart")) {
        assertThat(client.failure(READS.get(1)).message()).contains("another home", "per_server");
      }
    }
  }

  private static CompletableFuture<Answer> readAfterTheFirstRow(Deployment reader, String sql) {
    return CompletableFuture.supplyAsync(
        () -> {
          try (Client client = reader.connect()) {
            assertThat(client.number("SELECT n FROM t WHERE id = 0")).isOne();
            return client.answer(sql);
          }
        },
        task -> new Thread(task).start());
  }
}
