package io.quire.it.listing;

import static java.util.concurrent.CompletableFuture.runAsync;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** One listing through scheduled refreshes on two gateways, a crash, a new query and uninstall. */
class ListingLifeIT {
  private static final int ROWS = 4_000;
  private static final String QUERY =
      "SELECT id, round FROM items WHERE id < 3900 + round % 2 * 100 ORDER BY id";

  @AutoClose
  private final Deployment shop =
      new Deployment(
          "listing_life",
          "items: { method: mod, shard_key: id, physical: [s0.items_0, s0.items_1] }");

  @AutoClose private final Shards shards = shop.shards();

  @Test
  void isNeverEmptyOrMixed() {
    String bare = shop.map();
    for (int table = 0; table < 2; table++) {
      int first = table;
      shards.s0().run("CREATE TABLE items_" + table + " (id INT PRIMARY KEY, round INT NOT NULL)");
      shards.s0().fill("items_" + table, ROWS / 2, i -> (2 * i + first) + ", 0");
    }
    shop.setMap(bare + "listings: { report: { query: '" + QUERY + "', refresh: 100ms } }\n");
    try (Deployment other = shop.sibling()) {
      shop.serve();
      other.serve();
      pageDuringRefreshes(other);
      other.stop();

      long round = killHalfWay();
      other.setMap(other.map() + "read_only: true\n");
      readWhatTheCrashLeft(other.serve(), round);

      String digest = shards.home().column("SELECT LEFT(SHA2('report', 256), 32)").get(0);
      shards.home().run("CREATE TABLE _quire_draft_" + digest + "_0_new (a INT)");
      shop.setMap(shop.map().replace("ORDER BY id", "ORDER BY id DESC"));
      readTheNewQuery(other, round + 1);
    }
    uninstall();
  }

  /** Each result has one round in all its rows, and a length that goes with that round. */
  private void pageDuringRefreshes(Deployment other) {
    AtomicBoolean over = new AtomicBoolean();
    List<CompletableFuture<Void>> readers =
        Stream.of(shop, other)
            .map(each -> runAsync(() -> pageUntil(over, each), task -> new Thread(task).start()))
            .toList();
    try (Client client = other.connect()) {
      for (int round = 1; round <= 5; round++) {
        int wanted = round;
        setRound(round);
        Await.until(
            "round " + round + " is stored",
            () -> client.number("SELECT MAX(round) FROM report") == wanted);
      }
      setRound(6);
      client.run("REFRESH LISTING report");
      assertThat(client.number("SELECT MIN(round) FROM report")).isEqualTo(6);
    } finally {
      over.set(true);
      readers.forEach(CompletableFuture::join);
    }
  }

  private void pageUntil(AtomicBoolean over, Deployment gateway) {
    try (Client client = gateway.connect()) {
      while (!over.get()) {
        List<List<String>> last = client.rows("SELECT * FROM report LIMIT 3800, 500");
        assertThat(last).isNotEmpty();
        String round = last.get(0).get(1);
        assertThat(last)
            .hasSize(length(Long.parseLong(round)) - 3800)
            .allMatch(row -> row.get(1).equals(round));
        client.run("BEGIN");
        assertWhole(client);
        client.run("COMMIT");
      }
    }
  }

  /** The refresh has written most rows, and waits for a lock on a late one. */
  private long killHalfWay() {
    try (Client client = shop.connect();
        Shards blocker = shop.shards()) {
      long round = assertWhole(client);
      String position = shards.home().column("SHOW COLUMNS FROM report").get(2);
      blocker.home().run("BEGIN", "SELECT 1 FROM report WHERE " + position + " = 3850 FOR UPDATE");
      // A refresh that had read the last round already must not be the one that is caught.
      Await.until("a refresh waits", () -> !writers().isEmpty());
      setRound(round + 1);
      shards.home().run("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED");
      Set<String> stale = Set.copyOf(writers());
      stale.forEach(id -> shards.home().answer("KILL " + id));
      Await.until(
          "the table is half written",
          () -> shards.home().number("SELECT COUNT(DISTINCT round) FROM report") == 2);

      assertThat(assertWhole(client)).isEqualTo(round);
      assertThat(client.rows("SHOW QUIRE LISTINGS").get(0).get(1)).isEqualTo("refreshing");
      assertOnlyOneRefreshes();
      shop.kill();
      blocker.home().run("COMMIT");
      return round;
    }
  }

  private void assertOnlyOneRefreshes() {
    new Thread(
            () -> {
              try (Client second = shop.connect()) {
                second.answer("REFRESH LISTING report");
              }
            })
        .start();
    Await.until(
        "a second refresh waits for home's lock",
        () ->
            shards
                    .home()
                    .number(
                        "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User lock'")
                == 1);
    assertThat(writers()).hasSize(1);
  }

  private void readWhatTheCrashLeft(Deployment readOnly, long round) {
    try (Client client = readOnly.connect()) {
      assertThat(assertWhole(client)).isEqualTo(round);
      assertThat(client.rows("SHOW QUIRE LISTINGS").get(0).get(6)).contains("cut off");
      assertThat(client.failure("REFRESH LISTING report").code()).isEqualTo(1290);
    }
  }

  private void readTheNewQuery(Deployment withOldMap, long round) {
    try (Client client = shop.serve().connect();
        Client behind = withOldMap.connect()) {
      Await.until(
          "the new query is stored",
          () -> client.answer("SELECT * FROM report LIMIT 1, 1") instanceof Answer.Rows);

      assertThat(client.rows("SELECT * FROM report LIMIT 1, 1"))
          .containsExactly(List.of(Integer.toString(length(round) - 2), Long.toString(round)));
      assertThat(behind.failure("SELECT * FROM report ORDER BY id LIMIT 1, 1").message())
          .contains("has no result of its query");
      assertThat(shards.objects()).noneMatch(name -> name.contains("_quire_draft"));
    }
  }

  private void uninstall() {
    assertThat(shop.command("uninstall")).contains("Removed the listing report");
    long looks = shards.status("Com_select");
    Await.until("the gateway has looked again", () -> shards.status("Com_select") > looks + 20);
    assertThat(shards.objects())
        .noneMatch(name -> name.contains("report") || name.contains("_quire_listings"));
  }

  /** Reads all pages, and gives their one round. */
  private static long assertWhole(Client client) {
    List<List<String>> rows = new ArrayList<>();
    for (int offset = 0; offset < ROWS; offset += 1000) {
      rows.addAll(client.rows("SELECT * FROM report ORDER BY id LIMIT " + offset + ", 1000"));
    }
    assertThat(rows).isNotEmpty();
    String round = rows.get(0).get(1);
    int length = length(Long.parseLong(round));
    assertThat(rows)
        .isEqualTo(
            IntStream.range(0, length)
                .mapToObj(id -> List.of(Integer.toString(id), round))
                .toList());
    assertThat(client.number("SELECT COUNT(*) FROM report")).isEqualTo(length);
    return Long.parseLong(round);
  }

  private static int length(long round) {
    return round % 2 == 0 ? ROWS - 100 : ROWS;
  }

  private List<String> writers() {
    return shards
        .home()
        .column(
            "SELECT id FROM information_schema.processlist WHERE info LIKE 'INSERT INTO `report`%'");
  }

  private void setRound(long round) {
    shards
        .s0()
        .run(
            "BEGIN",
            "UPDATE items_0 SET round = " + round,
            "UPDATE items_1 SET round = " + round,
            "COMMIT");
  }
}
