package io.quire.it.page;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Pages;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Lists that the map does not foresee: how they are read, and what is advised for them. */
class AdviceIT {
  private static final int ROWS = 12_000;
  private static final String COLUMNS =
      "id INT PRIMARY KEY, shop INT, status INT, amount DECIMAL(8, 2), note VARCHAR(20)";
  private static final int INDEX = 4;
  private static final int MAP = 5;
  private static final int NOTE = 6;

  @AutoClose private static Deployment deployment;
  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
            "advice",
            entry("bare", "cache: false")
                + entry("cached", "cache: true")
                + entry("ranked", "sort_by: [amount]"));
    deployment.setMap(deployment.map() + "slow_millis: 0\n");
    deployment.serve();
    try (Twin twin = deployment.twin()) {
      twin.create("bare", COLUMNS);
      twin.fill("bare", ROWS, AdviceIT::row);
      twin.create("cached", COLUMNS + ", KEY (amount, id)");
      twin.fill("cached", ROWS, AdviceIT::row);
    }
  }

  private static String entry(String table, String keys) {
    return "%1$s: { method: mod, shard_key: id, physical: [s0.%1$s_0, s1.%1$s_1], %2$s }\n"
        .formatted(table, keys);
  }

  private static String row(int i) {
    return "%d, %d, %d, %s, 'n%d'"
        .formatted(
            i, i % 7 < 5 ? 1 : i % 401, i % 3, i % 50 == 0 ? "NULL" : i * 7919 % 3001 - 900, i % 5);
  }

  @Test
  void followingTheAdviceMakesAListAndItsCountFast() {
    String page = "SELECT * FROM bare WHERE shop = 1 ORDER BY amount DESC, id DESC LIMIT 4000, 20";
    String count = "SELECT COUNT(*) FROM bare WHERE shop = 1";
    assertThat(rowsRead(page)).isGreaterThanOrEqualTo(ROWS);
    assertThat(rowsRead(count)).isGreaterThanOrEqualTo(ROWS);
    assertThat(advice("SELECT COUNT(*) FROM bare WHERE shop = ?").get(MAP))
        .isEqualTo("count_by: [shop]");
    List<String> advice = advice("SELECT * FROM bare WHERE shop = ? ORDER BY amount DESC");
    assertThat(advice.get(INDEX))
        .isEqualTo("ALTER TABLE `bare` ADD INDEX (`shop`, `amount`, `id`)");
    assertThat(advice.get(MAP)).isEqualTo("sort_by: [amount], count_by: [shop]");

    twin.gateway().run(advice.get(INDEX));
    assertThat(twin.gateway().column("SHOW QUIRE ADVICE")).doesNotContain("bare");
    deployment.setMap(deployment.map().replace("cache: false", advice.get(MAP)));
    assertThat(deployment.command("install"))
        .contains(
            "has no index on the sort_by column amount", "ADD INDEX `by_amount` (`amount`, `id`)");
    twin.gateway().run("RELOAD QUIRE MAP");

    assertThat(rowsRead(page)).isLessThan(1_000);
    assertThat(rowsRead(count)).isLessThan(1_000);
    assertThat(advice("SELECT * FROM bare WHERE shop = ?").subList(INDEX, NOTE)).containsOnly("");
  }

  @Test
  void adviceIsByPatternAndForItsOwnUser() {
    twin.agree(
        "SELECT id FROM cached WHERE note LIKE '%secret' ORDER BY amount, id LIMIT 5000, 5",
        "SELECT id FROM cached WHERE note LIKE '%n1' ORDER BY amount, id LIMIT 2000, 5",
        "SELECT status, COUNT(*) FROM cached WHERE amount > 5 GROUP BY status",
        "SELECT SUM(amount) FROM cached",
        "SELECT * FROM cached WHERE id = 5");
    List<String> uncovered = advice("SELECT id FROM cached WHERE note LIKE ?");
    assertThat(uncovered.get(2)).isEqualTo("2");
    assertThat(uncovered.get(MAP)).isEmpty();
    assertThat(uncovered.get(NOTE)).startsWith("No counter can cover");
    assertThat(advice("SELECT status, COUNT(*)").get(MAP))
        .isEqualTo("sort_by: [amount], count_by: [status]");
    assertThat(twin.gateway().rows("SHOW QUIRE ADVICE").toString())
        .doesNotContain("secret", "SUM", "id = ?");
    try (Client other =
        new MySql(deployment.gateway().port(), "report", "secret").connect("advice")) {
      assertThat(other.rows("SHOW QUIRE ADVICE")).isEmpty();
    }
  }

  @Test
  void anUnrankedOrderIsReadFromItsNearerEnd() {
    shards.awaitFolding();
    assertThat(rowsRead("SELECT * FROM cached ORDER BY amount, id LIMIT 11900, 20"))
        .isLessThan(ROWS / 3);
    Pages.agree(twin, "SELECT * FROM cached", "amount", "id");
  }

  @Test
  void anUncoveredFilterIsReadFromItsNearerEndWhileItsCountIsCached() {
    String list = " FROM cached WHERE amount * 2 <> 4";
    twin.agree("select count(1) AS total" + list);
    shards.awaitFolding();
    assertThat(rowsRead("SELECT *" + list + " ORDER BY amount DESC, id DESC LIMIT 11700, 20"))
        .isLessThan(ROWS / 3);
    twin.agree("UPDATE cached SET amount = 2 WHERE id IN (7, 8)");
    Pages.agree(twin, "SELECT *" + list, "amount", "id");
    twin.agree("SELECT COUNT(*)" + list);
    Pages.agree(twin, "SELECT id" + list, "id");
  }

  @Test
  void tiesFollowTheIndexThatSparesASort() {
    twin.create("ranked", COLUMNS + ", KEY (amount, id), KEY (shop, amount, status)");
    twin.fill("ranked", 3_000, AdviceIT::row);
    String all = "SELECT * FROM ranked ORDER BY amount DESC";
    assertThat(twin.gateway().plan(all + " LIMIT 5")).contains("ORDER BY amount DESC, id DESC");
    twin.agreeWith(all + " LIMIT 2000, 90", all + ", id DESC LIMIT 2000, 90");
    String one = "SELECT * FROM ranked WHERE shop = 1 ORDER BY amount DESC";
    assertThat(twin.gateway().plan(one + " LIMIT 5"))
        .contains("ORDER BY amount DESC, status DESC, id DESC");
    twin.agreeWith(one + " LIMIT 2080, 90", one + ", status DESC, id DESC LIMIT 2080, 90");
    assertThat(twin.gateway().failure("ALTER TABLE ranked MODIFY amount VARCHAR(20)").message())
        .contains("amount");
    assertThat(twin.gateway().failure("ALTER TABLE ranked DROP amount").message())
        .contains("amount");
  }

  private long rowsRead(String query) {
    shards.awaitFolding();
    long rows = shards.rowsReadBy(() -> twin.gateway().rows(query));
    twin.agree(query);
    return rows;
  }

  private List<String> advice(String start) {
    List<List<String>> all = twin.gateway().rows("SHOW QUIRE ADVICE");
    List<List<String>> found = all.stream().filter(row -> row.get(1).startsWith(start)).toList();
    assertThat(found).as("%s among %s", start, all).hasSize(1);
    return found.get(0);
  }
}
