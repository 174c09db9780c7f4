package io.quire.gateway.demo;

import static java.util.stream.Collectors.joining;

import io.quire.gateway.local.LocalGateway;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Takes a cluster under load through schema changes, a kill, a pause and a rolling restart. */
final class Drill {
  private interface Step {
    void take() throws IOException;
  }

  private final List<LocalGateway> gateways;
  private final DrillLoad load;
  private final List<String> added = new ArrayList<>();

  private Drill(List<LocalGateway> gateways, DrillLoad load) {
    this.gateways = gateways;
    this.load = load;
  }

  /** Throws if an answer is wrong, or if a gateway that was left alone gives an error. */
  static void show(List<LocalGateway> gateways) throws IOException {
    System.out.println(
        "A drill on tables of its own. In each round, a client adds a row and checks its id, the"
            + " count and a page.\n");
    List<Account> accounts = gateways.stream().map(Drill::account).toList();
    try (DrillLoad load = new DrillLoad(accounts)) {
      new Drill(gateways, load).run();
    }
    try (DemoClient client = new DemoClient(accounts.get(0))) {
      client.query("DROP TABLE drill");
      client.query("DROP TABLE drill_new");
    }
    System.out.println(
        "\nNo id was repeated, no count or page was wrong, and only gateways that were down gave errors.");
  }

  private void run() throws IOException {
    int last = gateways.size() - 1;
    step("ALTER TABLE through all gateways at once", this::alterThroughAll);
    step("Kill gateway " + (last + 1) + ", ALTER TABLE, start it", () -> kill(last));
    step("Pause gateway 2, CREATE TABLE, resume it", () -> pause(1));
    for (int i = 0; i <= last; i++) {
      int gateway = i;
      step("Restart gateway " + (gateway + 1) + " during ALTER TABLE", () -> restart(gateway));
    }
  }

  private void step(String title, Step step) throws IOException {
    System.out.printf(Locale.ROOT, "  %-42s", title);
    System.out.flush();
    int before = load.rounds();
    long start = System.nanoTime();
    step.take();
    gateways.forEach(this::requireAllColumns);
    load.awaitRounds();
    System.out.printf(
        Locale.ROOT,
        "%3.0f s, %4d rounds; errors by gateway: %s%n",
        (System.nanoTime() - start) / 1e9,
        load.rounds() - before,
        load.takeErrors().stream().map(String::valueOf).collect(joining(", ")));
  }

  private void alterThroughAll() {
    load.awaitRounds();
    IntStream.range(0, gateways.size())
        .mapToObj(this::alterThrough)
        .toList()
        .forEach(CompletableFuture::join);
  }

  private void kill(int gateway) throws IOException {
    load.lose(gateway);
    gateways.get(gateway).kill();
    alterThrough(0).join();
    load.awaitRounds();
    gateways.get(gateway).restart();
    load.regain(gateway);
  }

  private void pause(int gateway) throws IOException {
    load.lose(gateway);
    gateways.get(gateway).pause();
    // Not an ALTER of the busy table, which would wait for a read that the pause has caught.
    try (DemoClient client = new DemoClient(account(gateways.get(0)))) {
      client.query("CREATE TABLE drill_new (id INT PRIMARY KEY)");
      load.awaitRounds();
    } finally {
      gateways.get(gateway).resume();
    }
    try (DemoClient client = new DemoClient(account(gateways.get(gateway)))) {
      client.query("INSERT INTO drill_new VALUES (1)");
    }
    load.regain(gateway);
  }

  private void restart(int gateway) throws IOException {
    load.lose(gateway);
    CompletableFuture<Void> meanwhile = alterThrough((gateway + 1) % gateways.size());
    gateways.get(gateway).restart();
    load.regain(gateway);
    meanwhile.join();
  }

  private CompletableFuture<Void> alterThrough(int gateway) {
    String column = "added_" + added.size();
    added.add(column);
    return CompletableFuture.runAsync(
        () -> {
          try (DemoClient client = new DemoClient(account(gateways.get(gateway)))) {
            client.query("ALTER TABLE drill ADD " + column + " INT");
          }
        },
        task -> new Thread(task, "drill-alter").start());
  }

  private void requireAllColumns(LocalGateway gateway) {
    try (DemoClient client = new DemoClient(account(gateway))) {
      List<String> seen = client.query("SELECT * FROM drill LIMIT 1").columnsNames();
      if (!seen.containsAll(added)) {
        throw new IllegalStateException(
            "The drill failed. The gateway on port " + gateway.port() + " has only " + seen + ".");
      }
    }
  }

  private static Account account(LocalGateway gateway) {
    return SampleShop.gatewayAccount(gateway.port());
  }
}
