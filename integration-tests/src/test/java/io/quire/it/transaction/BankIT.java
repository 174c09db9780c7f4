package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Customers;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Servers;
import io.quire.it.rig.ThreeServers;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * Transfers across three servers through two gateways, beside readers that check the books. {@code
 * quire.bank.kills} sets how often one of the five is killed.
 */
class BankIT {
  private static List<LocalServer> processes;
  private static List<MySql> servers;
  @AutoClose private static Deployment first;
  @AutoClose private static Deployment second;
  private static List<Deployment> gateways;
  private static Bank bank;

  @BeforeAll
  static void open() {
    processes =
        IntStream.range(0, 3)
            .parallel()
            .mapToObj(i -> Servers.local("bank" + i, "--performance-schema=ON"))
            .toList();
    servers = processes.stream().map(MySql::of).toList();
    first = ThreeServers.deploy("bank", servers, Bank.TABLES).serve();
    try (Client client = first.connect()) {
      bank = Bank.open(client);
    }
    second = first.sibling().serve();
    gateways = List.of(first, second);
  }

  @BeforeEach
  void forgetEarlierTests() {
    bank.errors.clear();
    bank.torn.clear();
  }

  @AfterAll
  static void stopServers() {
    gateways.forEach(Deployment::stop);
    processes.parallelStream().forEach(LocalServer::kill);
    processes.forEach(LocalServer::close);
  }

  @Test
  void theBooksBalanceThroughKills() throws IOException {
    int kills = Integer.getInteger("quire.bank.kills", 3);
    try (Customers writers = new Customers(8, gateways, bank::transfer);
        Customers readers = new Customers(4, gateways, bank::audit)) {
      for (int kill = 0; kill < kills; kill++) {
        writers.awaitEach(2);
        readers.awaitEach(1);
        // Gateways and servers in turn.
        if (kill % 5 % 2 == 1) {
          gateways.get(kill % 5 / 2).kill();
          gateways.get(kill % 5 / 2).serve();
        } else {
          processes.get(kill % 5 / 2).kill();
          processes.get(kill % 5 / 2).restart();
        }
        assertThat(bank.torn).isEmpty();
        System.out.println("Kill " + (kill + 1) + " of " + kills);
      }
      writers.awaitEach(2);
      System.out.printf(
          "%d kills, %d transfers, %d audits, errors by number %s%n",
          kills, writers.total(), readers.total(), bank.errors);
    }
    balance();
  }

  @Test
  @LongRun
  void readersAndWritersDoNotStarveEachOther() {
    try (Customers writers = new Customers(32, gateways, bank::transfer);
        Customers readers = new Customers(32, gateways, bank::audit)) {
      writers.awaitEach(3);
      readers.awaitEach(3);
      writers.awaitEach(3);
      System.out.printf(
          "%d transfers and %d audits, errors by number %s%n",
          writers.total(), readers.total(), bank.errors);
    }
    assertThat(bank.errors.keySet())
        .as("errors other than deadlocks and moved coins")
        .isSubsetOf(1213, 1062);
    balance();
  }

  @Test
  void withoutTheCheckReadsAreTorn() {
    try (Deployment unchecked = first.sibling()) {
      unchecked.setMap(unchecked.map() + "snapshot: per_server\n");
      unchecked.serve();
      try (Customers writers = new Customers(8, gateways, bank::transfer);
          Customers readers = new Customers(4, List.of(unchecked), bank::audit)) {
        Await.until("a read is torn", () -> !bank.torn.isEmpty());
        assertThat(writers.total() + readers.total()).isPositive();
      }
    }
  }

  /** These servers name the blocker of each wait. */
  @Test
  void aDeadlockThroughTwoGatewaysAndThreeServersHasOneVictim() {
    List<Client> clients = List.of(first.connect(), second.connect(), first.connect());
    for (int i = 0; i < 3; i++) {
      clients.get(i).run("BEGIN", "UPDATE accounts SET balance = balance - 1 WHERE id = " + i);
    }
    List<CompletableFuture<Answer>> answers =
        IntStream.range(0, 3)
            .mapToObj(
                i ->
                    CompletableFuture.supplyAsync(
                        () -> {
                          try (Client client = clients.get(i)) {
                            Answer answer =
                                client.answer(
                                    "UPDATE accounts SET balance = balance + 1 WHERE id = "
                                        + (i + 1) % 3);
                            client.run("COMMIT");
                            return answer;
                          }
                        },
                        task -> new Thread(task).start()))
            .toList();
    assertThat(answers.stream().map(CompletableFuture::join))
        .containsExactlyInAnyOrder(
            new Answer.Affected(1),
            new Answer.Affected(1),
            new Answer.Failure(
                1213,
                "40001",
                "Deadlock found when trying to get lock; try restarting transaction"));
    balance();
  }

  private static void balance() {
    List<Client> shards =
        IntStream.range(0, 3).mapToObj(i -> servers.get(i).connect("bank_" + i)).toList();
    try (Client client = second.connect()) {
      Await.until("no branch is prepared", () -> ThreeServers.prepared(shards).isEmpty());
      bank.balance(client, shards);
      assertThat(first.process().log() + second.process().log()).doesNotContain("disagree");
    } finally {
      shards.forEach(Client::close);
    }
  }
}
