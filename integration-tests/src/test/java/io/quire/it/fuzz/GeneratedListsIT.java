package io.quire.it.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AutumnZone;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Program;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * Generated counts and pages. While rows are written they must agree with a scan in the same
 * snapshot, and at rest with one MySQL. Each seed makes another table.
 */
class GeneratedListsIT {
  private static final long FIRST_SEED = Long.getLong("quire.fuzz.seed", 1);
  private static final int SEEDS = Integer.getInteger("quire.lists.seeds", 1);
  private static final int LISTS = Integer.getInteger("quire.lists.each", 25);

  /** Beyond this offset a page is located. */
  private static final int DEEP = 400;

  @AutoClose
  private final Deployment deployment =
      new Deployment("generated_lists", ListTable.MAP).withoutTls().withTimeouts("compaction=150");

  private final List<String> differences = new ArrayList<>();
  private final Use counts = new Use();
  private final Use groups = new Use();
  private final Use pages = new Use();
  private long seed;
  private Dice dice;
  private ListTable table;

  /** How many of the explained statements had the counters in their plan. */
  private static final class Use {
    int all;
    int counted;

    void note(String plan, String operator) {
      all++;
      counted += plan.contains(operator) ? 1 : 0;
    }

    double share() {
      return (double) counted / all;
    }
  }

  @Test
  void listsAreThoseOfOneMySql() {
    Servers.shared().all().forEach(AutumnZone::addTo);
    deployment.serve();
    for (seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
      dice = new Dice(seed);
      table = ListTable.of(seed);
      load();
      compareWithOracle("after loading", LISTS);
      compareUnderWrites();
      compareWithOracle("after writing", LISTS);
      assertThat(differences.stream().limit(8))
          .as("%d with %s", differences.size(), table)
          .isEmpty();
      requireFewRowsRead();
      System.out.printf(
          "Seed %d: counters in %d of %d counts, %d of %d grouped ones, %d of %d deep pages%n",
          seed, counts.counted, counts.all, groups.counted, groups.all, pages.counted, pages.all);
    }
    // Some filters are beyond any counter, most of all where tenants are many.
    assertThat(counts.share()).isGreaterThan(0.5);
    assertThat(groups.share()).isGreaterThan(0.25);
    assertThat(pages.share()).isGreaterThan(0.5);
  }

  private void load() {
    try (Twin twin = deployment.twin()) {
      twin.agree(ListWriter.SESSION);
      twin.create("t", table.definition());
      twin.fill(
          "t",
          ListTable.ROWS,
          i -> table.row(ListTable.FIRST_ID + i, new Dice(seed * 1_000_003 + i)));
    }
  }

  private void compareWithOracle(String when, int lists) {
    try (Twin twin = deployment.twin(dice.oneIn(2) ? Client.BINARY : "")) {
      for (int i = 0; i < lists; i++) {
        String session = session();
        twin.agree(session);
        ListQuery list = ListQuery.of(table, dice);
        compare(when + ", " + session, twin.gateway(), list, twin.oracle(), list);
      }
    }
  }

  private void compareUnderWrites() {
    try (ListWriter through = new ListWriter(deployment, table, seed, 0);
        ListWriter behind = new ListWriter(deployment, table, seed, 1);
        Client fresh = deployment.connect();
        Client old = deployment.connect();
        Writers first =
            new Writers(1, i -> deployment.oracle(), (unused, round) -> through.write());
        Writers second =
            new Writers(1, i -> deployment.oracle(), (unused, round) -> behind.write())) {
      first.awaitRounds(3);
      old.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
      long rows = old.number("SELECT COUNT(*) FROM t");
      for (int i = 0; i < LISTS / 2; i++) {
        compareInSnapshots("under writes", fresh, old);
      }
      try (Program recount = deployment.begin("recount", "t")) {
        for (int i = 0; i < LISTS / 2 || recount.isAlive(); i++) {
          compareInSnapshots("beside recount", fresh, old);
        }
        assertThat(recount.outcome().status()).as(recount.log()).isZero();
        assertThat(recount.outcome().out()).contains("as counted").doesNotContain("repaired");
      }
      compareInSnapshot("in a snapshot from before recount", old);
      assertThat(old.number("SELECT COUNT(*) FROM t")).isEqualTo(rows);
      second.awaitRounds(3);
      first.finish();
      second.finish();
    }
  }

  private void compareInSnapshots(String when, Client fresh, Client old) {
    if (dice.oneIn(4)) {
      compareInSnapshot(when + ", in an old snapshot", old);
      return;
    }
    fresh.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    boolean inserts = dice.oneIn(5);
    if (inserts) {
      fresh.run(ListWriter.SESSION[0], ListWriter.SESSION[1]);
      fresh.fill("t", 1 + dice.below(30), i -> table.row(ListTable.FIRST_ID - 1L - i, dice));
    }
    compareInSnapshot(when + (inserts ? ", after own inserts" : ""), fresh);
    fresh.run("ROLLBACK");
  }

  private void compareInSnapshot(String when, Client client) {
    String session = session();
    client.run(session);
    ListQuery list = ListQuery.of(table, dice);
    compare(when + ", " + session, client, list, client, list.uncovered());
  }

  private void compare(String when, Client client, ListQuery list, Client judge, ListQuery plain) {
    List<String> ids = judge.column(plain.all());
    expect(when, list.count(), client.number(list.count()), (long) ids.size());
    counts.note(client.plan(list.count()), "CounterCount");
    List<String> given = sorted(client.rows(list.groups()));
    List<String> expected = sorted(judge.rows(plain.groups()));
    if (!given.equals(expected)) {
      expect(when, list.groups(), without(given, expected), without(expected, given));
    }
    groups.note(client.plan(list.groups()), "Counter");
    for (int i = 0; i < 5; i++) {
      int rows = dice.oneIn(8) ? 1 + dice.below(600) : 20;
      int offset =
          i == 0 ? Math.max(0, ids.size() + 5 - dice.below(30)) : dice.below(ids.size() + 1);
      String page = list.page(offset, rows);
      expect(when, page, client.column(page), ids.stream().skip(offset).limit(rows).toList());
      if (i == 0 && offset > DEEP) {
        pages.note(client.plan(page), "rank index");
      }
    }
  }

  /** A plan may name the counters, and its run still fall back to the rows. */
  private void requireFewRowsRead() {
    try (Client client = deployment.connect();
        Shards shards = deployment.shards()) {
      shards.awaitFolding();
      long rows = client.number("SELECT COUNT(*) FROM t");
      for (String column : ListTable.RANKED) {
        for (String filter : List.of("", " WHERE status <> 2")) {
          String page =
              "SELECT * FROM t%s ORDER BY %s DESC LIMIT %d, 20".formatted(filter, column, rows / 2);
          assertThat(fewestRowsRead(shards, client, page)).as(page).isLessThan(rows / 4);
        }
      }
      String count = "SELECT COUNT(*) FROM t WHERE kind = 'Paid' AND amount >= 0";
      assertThat(fewestRowsRead(shards, client, count)).as(count).isLessThan(rows / 4);
    }
  }

  /** Upkeep reads rows too, now and then. */
  private static long fewestRowsRead(Shards shards, Client client, String query) {
    return Math.min(
        shards.rowsReadBy(() -> client.rows(query)), shards.rowsReadBy(() -> client.rows(query)));
  }

  private String session() {
    return "SET time_zone = '%s', sql_mode = %s"
        .formatted(
            dice.pick("+00:00", "+05:45", "-08:00", AutumnZone.NAME),
            dice.pick("DEFAULT", "DEFAULT", "''", "'ALLOW_INVALID_DATES'"));
  }

  private void expect(String when, String sql, Object given, Object expected) {
    if (!given.equals(expected)) {
      differences.add(
          "%nSeed %d, %s:%n  %s%n  gave      %.200s%n  should be %.200s"
              .formatted(seed, when, sql, given, expected));
    }
  }

  /** Any spelling of a text may stand for its group. */
  private static List<String> sorted(List<List<String>> rows) {
    return rows.stream().map(row -> row.toString().toLowerCase(Locale.ROOT)).sorted().toList();
  }

  private static List<String> without(List<String> rows, List<String> others) {
    List<String> rest = new ArrayList<>(rows);
    others.forEach(rest::remove);
    return rest;
  }
}
