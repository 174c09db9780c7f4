package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.ThreeServers;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A commit on three servers is stopped at each step, and a second gateway brings it to its end. */
class CommitStepsIT {
  private static final String MARK = "SET transaction_id";
  private static final String PREPARE = "XA PREPARE";
  private static final String DECIDE = "COMMIT AND NO CHAIN";
  private static final String FINISH = "XA COMMIT";
  private static final int ROLLED_BACK = 1402;
  private static final int UNKNOWN = 1180;
  private static final int THE_GATEWAY = -1;

  private static final List<MySql> SERVERS = Servers.shared().all();
  private static List<Relay> relays;
  private static List<Client> direct;
  @AutoClose private static Deployment rescuer;
  @AutoClose private static Deployment victim;
  private static int nextId;

  /** The decider is server 1, since the transaction starts there. */
  private record Step(int server, String statement, boolean after) {}

  @BeforeAll
  static void deploy() {
    rescuer = ThreeServers.deploy("steps", SERVERS, "t");
    // Recovery finds stalled connections by their account, whose name may hold an at sign.
    for (MySql server : SERVERS) {
      try (Client root = server.connect("")) {
        root.run(
            "CREATE USER IF NOT EXISTS 'steps@quire'@'%' IDENTIFIED BY 'secret'",
            "GRANT ALL ON *.* TO 'steps@quire'@'%'");
      }
    }
    rescuer.setMap(rescuer.map().replaceAll("mysql://[^@]*@", "mysql://steps%40quire:secret@"));
    rescuer.serve();
    try (Client client = rescuer.connect()) {
      client.run("CREATE TABLE t (id INT PRIMARY KEY)");
    }
    relays = SERVERS.stream().map(Relay::new).toList();
    direct = IntStream.range(0, 3).mapToObj(i -> SERVERS.get(i).connect("steps_" + i)).toList();
    victim = ThreeServers.rerouted(rescuer, SERVERS, relays).serve();
  }

  private static void restore() {
    relays.forEach(Relay::restore);
  }

  /** A server that was frozen is refused until it has answered a heartbeat. */
  @AfterEach
  void awaitServers() {
    restore();
    Await.until(
        "the gateway reaches every server",
        () -> {
          try (Client client = victim.connect()) {
            return client.answer("SELECT COUNT(*) FROM t") instanceof Answer.Rows;
          } catch (IllegalStateException refused) {
            return false;
          }
        });
  }

  @AfterAll
  static void closeAll() throws IOException {
    for (Relay relay : relays) {
      relay.close();
    }
    direct.forEach(Client::close);
  }

  @TestFactory
  Stream<DynamicTest> everyStepEndsWhole() {
    List<Step> steps = new ArrayList<>();
    IntStream.range(0, 3).forEach(server -> steps.add(new Step(server, MARK, false)));
    for (boolean after : List.of(false, true)) {
      steps.addAll(
          List.of(
              new Step(0, PREPARE, after),
              new Step(2, PREPARE, after),
              new Step(1, DECIDE, after),
              new Step(0, FINISH, after),
              new Step(2, FINISH, after)));
    }
    return steps.stream()
        .flatMap(
            step ->
                IntStream.rangeClosed(THE_GATEWAY, 2)
                    .mapToObj(
                        lost ->
                            dynamicTest(
                                (lost == THE_GATEWAY ? "the gateway" : "server " + lost)
                                    + " is lost at "
                                    + step,
                                () -> stop(step, lost))));
  }

  private void stop(Step step, int lost) {
    AtomicBoolean sprung = new AtomicBoolean();
    Runnable loss =
        () -> {
          List<Relay> cut = lost == THE_GATEWAY ? relays : List.of(relays.get(lost));
          cut.forEach(Relay::freeze);
          cut.forEach(Relay::cut);
          sprung.set(true);
        };
    try (Client client = victim.connect()) {
      int first = writeEachServer(client);
      if (step.after) {
        relays.get(step.server).after(step.statement, loss);
      } else {
        relays.get(step.server).before(step.statement, loss);
      }
      CompletableFuture<Answer> told = commit(client);
      Await.until("the commit reaches its step", sprung::get);
      boolean committed = awaitEnd(first);
      restore();
      Answer answer = told.join();
      Await.until("no branch is prepared", () -> ThreeServers.prepared(direct).isEmpty());

      boolean decided =
          step.statement.equals(FINISH) || (step.statement.equals(DECIDE) && step.after);
      boolean deciderLost = lost == THE_GATEWAY || lost == 1;
      if (decided || deciderLost || step.statement.equals(DECIDE)) {
        assertThat(committed).isEqualTo(decided || (step.statement.equals(DECIDE) && !deciderLost));
      }
      // A decider that is lost after its own mark may be found so only once it is told to commit.
      boolean afterItsMark =
          step.statement.equals(PREPARE)
              || (step.statement.equals(MARK) && step.server != 1 && lost == 1);
      if (!step.statement.equals(DECIDE) && !(deciderLost && afterItsMark)) {
        assertThat(codeOf(answer)).as("%s", answer).isEqualTo(committed ? 0 : ROLLED_BACK);
      }
      assertThat(codeOf(answer)).as("%s", answer).isIn(committed ? 0 : ROLLED_BACK, UNKNOWN);
    } finally {
      restore();
    }
  }

  @Test
  void aClientIsToldWhenNobodyCanKnowAndOtherServersGoOn() {
    rescuer.stop();
    try (Client client = victim.connect();
        Client other = victim.connect()) {
      int first = writeEachServer(client);
      AdminClient admin = AdminClient.of(victim);
      double unknownBefore = admin.metric("quire_transactions_cross_server_total", "unknown");
      relays.get(1).after(DECIDE, relays.get(1)::cut);
      Answer.Failure told = client.failure("COMMIT");
      assertThat(told.code()).isEqualTo(UNKNOWN);
      assertThat(told.message()).contains("unknown", "s1");
      assertThat(ThreeServers.prepared(direct)).hasSize(2);
      assertThat(admin.metric("quire_transactions_cross_server_total", "unknown"))
          .isEqualTo(unknownBefore + 1);
      Await.until("both branches show", () -> admin.metric("quire_recovery_pending") == 2);
      // More commits than there are lanes, one of which the prepared branches hold.
      for (int i = 0; i < 40; i++) {
        other.run("INSERT INTO t VALUES (" + nextId + "), (" + (nextId + 2) + ")");
        assertThat(
                other.number(
                    "SELECT COUNT(*) FROM t WHERE id IN (%d, %d)".formatted(nextId, nextId + 2)))
            .isEqualTo(2);
        nextId += 3;
      }
      relays.forEach(Relay::cut);
      rescuer.serve();
      assertThat(ThreeServers.prepared(direct)).as("ended before the first login").isEmpty();
      assertThat(awaitEnd(first)).isTrue();
      assertThat(AdminClient.of(rescuer).metric("quire_recovery_branches_total", "committed"))
          .isEqualTo(2);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {DECIDE, FINISH})
  void aGatewayThatStallsInACommitHoldsNothingForLong(String statement) {
    try (Client client = victim.connect()) {
      int first = writeEachServer(client);
      AtomicBoolean sprung = new AtomicBoolean();
      relays
          .get(statement.equals(DECIDE) ? 1 : 0)
          .before(
              statement,
              () -> {
                relays.forEach(Relay::freeze);
                sprung.set(true);
              });
      CompletableFuture<Answer> told = commit(client);
      Await.until("the commit reaches its step", sprung::get);
      boolean committed = awaitEnd(first);
      assertThat(committed).isEqualTo(statement.equals(FINISH));
      restore();
      assertThat(codeOf(told.join())).isIn(committed ? 0 : ROLLED_BACK, UNKNOWN);
    }
  }

  @Test
  void aGatewayThatStallsWhileItLocksMarksHoldsNoCommitForLong() {
    try (Client reader = victim.connect();
        Client writer = rescuer.connect();
        Shards shards = rescuer.shards()) {
      List<Long> sites =
          Stream.of(shards.home(), direct.get(1), direct.get(2))
              .map(each -> each.number("SELECT MAX(site) FROM _quire_marks"))
              .toList();
      writeEachServer(writer);
      AtomicBoolean sprung = new AtomicBoolean();
      relays
          .get(sites.indexOf(Collections.max(sites)))
          .before(
              "LOCK IN SHARE MODE",
              () -> {
                relays.forEach(Relay::freeze);
                sprung.set(true);
              });
      // Marks that differ send a reader to the locks.
      String flip = "UPDATE _quire_marks SET transaction_id = transaction_id ^ 1 WHERE lane = 0";
      direct.get(1).run(flip);
      CompletableFuture<Answer> read =
          CompletableFuture.supplyAsync(
              () -> reader.answer("SELECT COUNT(*) FROM t"), task -> new Thread(task).start());
      Await.until("the reader holds marks", sprung::get);
      Answer told = writer.answer("COMMIT");
      restore();
      read.join();
      assertThat(codeOf(told)).as("%s", told).isZero();
    }
  }

  @Test
  void aLostReplyOnOneServerIsAnUnknownOutcomeToo() {
    try (Client client = victim.connect()) {
      for (List<String> script :
          List.of(
              List.of("INSERT INTO t VALUES (-3)"),
              List.of("BEGIN", "INSERT INTO t VALUES (-6)", "COMMIT"))) {
        Await.until(
            "the servers answer",
            () -> client.answer("SELECT COUNT(*) FROM t") instanceof Answer.Rows);
        script.subList(0, script.size() - 1).forEach(client::run);
        relays.get(0).after(script.size() == 1 ? "(-3)" : DECIDE, () -> {});
        assertThat(client.failure(script.get(script.size() - 1)).code()).isEqualTo(UNKNOWN);
      }
      assertThat(client.column("SELECT id FROM t WHERE id < 0 ORDER BY id"))
          .containsExactly("-6", "-3");
    }
  }

  @ParameterizedTest
  @CsvSource({"START TRANSACTION, 1", "XA START, 1", "START TRANSACTION, 0", "XA START, 0"})
  void aWriteWhoseBeginIsRefusedIsNotMade(String begin, int autocommit) {
    try (Client client = victim.connect()) {
      int first = writeEachServer(client);
      client.run("ROLLBACK", "SET autocommit = " + autocommit);
      Answer answer;
      relays.forEach(relay -> relay.rewrite(begin, begin.replace("START", "STORT")));
      try {
        answer = client.answer("INSERT INTO t VALUES (%d), (%d)".formatted(first + 1, first + 2));
      } finally {
        relays.forEach(relay -> relay.rewrite(begin, begin));
      }
      assertThat(awaitEnd(first)).isFalse();
      assertThat(codeOf(answer)).as("%s", answer).isNotIn(0, UNKNOWN);
    }
  }

  @Test
  @LongRun
  void commitsGoOnWithoutHomeUntilTheGatewayIsTakenForGone() {
    try (Client client = victim.connect("useLocalSessionState=true")) {
      writeEachServer(client);
      client.run("COMMIT");
      relays.get(0).cut();
      long leaseOver = System.nanoTime() + TimeUnit.SECONDS.toNanos(6);
      Await.until(
          "home's lease is over",
          () -> {
            boolean over = System.nanoTime() - leaseOver > 0;
            writeAllButHome(client);
            client.run("COMMIT");
            return over;
          });
      int first = writeAllButHome(client);
      rescuer.serve();
      assertThat(client.failure("COMMIT").code()).isEqualTo(ROLLED_BACK);
      assertThat(awaitEnd(first)).isFalse();
    }
  }

  @Test
  void branchesOfOthersAreLeftAlone() {
    // The second has the form of Quire's, as another deployment would write it.
    List<String> foreign = List.of("'other', 'x'", "'quire.0123456789abcdef', '0123456789abcdef'");
    direct.get(0).run("CREATE TABLE theirs (id INT PRIMARY KEY)");
    for (String xid : foreign) {
      try (Client owner = SERVERS.get(0).connect("steps_0")) {
        owner.run(
            "XA START " + xid,
            "INSERT INTO theirs VALUES (" + xid.length() + ")",
            "XA END " + xid,
            "XA PREPARE " + xid);
      }
    }
    try {
      rescuer.serve();
      assertThat(ThreeServers.prepared(direct)).hasSize(2);
    } finally {
      foreign.forEach(xid -> direct.get(0).run("XA ROLLBACK " + xid));
    }
  }

  @Test
  void marksWithoutSumsGainThemBesideTheirPreparedBranches() {
    try (Deployment upgraded = ThreeServers.deploy("older", SERVERS, "t").serve()) {
      try (Client client = upgraded.connect()) {
        client.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (0), (1), (2)");
      }
      upgraded.stop();
      // As the first release leaves a commit that home's server has decided.
      for (int i = 0; i < 3; i++) {
        try (Client server = SERVERS.get(i).connect(i == 0 ? "older" : "older_" + i)) {
          server.run("DELETE FROM _quire_marks WHERE site < 0");
          long site = server.number("SELECT MAX(site) FROM _quire_marks");
          String peers = String.join(", ", server.column("SELECT DISTINCT peer FROM _quire_marks"));
          String xid = "'quire.%016x', '%016x'".formatted(77, site);
          server.run(
              "XA START " + xid,
              "INSERT INTO older_%d.t_%1$d VALUES (%d)".formatted(i, 3 + i),
              "UPDATE _quire_marks FORCE INDEX (PRIMARY) SET transaction_id = 77 WHERE site = %d AND peer IN (%s) AND lane IN (5)"
                  .formatted(site, peers),
              "XA END " + xid,
              i == 0 ? "XA COMMIT " + xid + " ONE PHASE" : "XA PREPARE " + xid);
        }
      }
      upgraded.serve();
      assertThat(ThreeServers.prepared(direct)).isEmpty();
      try (Client client = upgraded.connect();
          Shards shards = upgraded.shards()) {
        client.run("INSERT INTO t VALUES (6), (7), (8)", "INSERT INTO t VALUES (9), (10)");
        assertThat(client.column("SELECT id FROM t")).hasSize(11);
        // A client's first read compares. Two servers have 128 marks, and 64 sums.
        Await.until(
            "a comparison reads only the sums",
            () -> {
              try (Client fresh = upgraded.connect()) {
                return shards.rowsReadBy(() -> fresh.column("SELECT id FROM t")) < 128;
              }
            });
        client.run("INSERT INTO t VALUES (11), (12), (13)");
        shards.s1().run("UPDATE _quire_marks SET transaction_id = 1 WHERE lane = 5");
      }
      try (Client client = upgraded.connect()) {
        assertThat(client.column("SELECT id FROM t")).hasSize(14);
        assertThat(upgraded.process().log()).contains("has lost commits");
      }
    }
  }

  private static int writeEachServer(Client client) {
    Await.until(
        "the servers answer", () -> client.answer("SELECT COUNT(*) FROM t") instanceof Answer.Rows);
    int first = nextId;
    nextId += 3;
    client.run(
        "BEGIN",
        "INSERT INTO t VALUES (" + (first + 1) + ")",
        "INSERT INTO t VALUES (" + first + "), (" + (first + 2) + ")");
    return first;
  }

  private static int writeAllButHome(Client client) {
    int first = nextId;
    nextId += 3;
    client.run(
        "BEGIN",
        "INSERT INTO t VALUES (" + (first + 1) + ")",
        "INSERT INTO t VALUES (" + (first + 2) + ")");
    return first;
  }

  private static CompletableFuture<Answer> commit(Client client) {
    return CompletableFuture.supplyAsync(
        () -> client.answer("COMMIT"), task -> new Thread(task).start());
  }

  /**
   * Says whether the three rows are there once nothing locks them. No read meanwhile may find a
   * part.
   */
  private static boolean awaitEnd(int first) {
    String count = "SELECT COUNT(*) FROM t WHERE id BETWEEN %d AND %d".formatted(first, first + 2);
    try (Client reader = rescuer.connect()) {
      assertThat(reader.number(count)).isIn(0L, 3L);
      long rows = reader.column(count.replace("COUNT(*)", "id") + " FOR UPDATE").size();
      assertThat(rows).isIn(0L, 3L);
      assertThat(reader.number("SELECT COUNT(*) FROM t"))
          .isEqualTo(
              IntStream.range(0, 3)
                  .mapToLong(i -> direct.get(i).number("SELECT COUNT(*) FROM t_" + i))
                  .sum());
      return rows == 3;
    }
  }

  private static int codeOf(Answer answer) {
    return answer instanceof Answer.Failure failure ? failure.code() : 0;
  }
}
