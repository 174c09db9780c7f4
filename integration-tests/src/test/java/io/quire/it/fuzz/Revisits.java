package io.quire.it.fuzz;

import io.quire.it.fuzz.Expressions.Named;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/**
 * Asks for the same few counts and listings again and again during a round: in the round's own
 * session, on a second gateway, and in an old snapshot. Meanwhile their tables are written behind
 * the gateways' backs and truncated, and Redis is upset.
 */
final class Revisits implements Round.Interlude, AutoCloseable {
  /** The map's entry for a table that is long enough for its pages to be located. */
  static final String MAP =
      "l: { method: mod, shard_key: id, physical: [\"s0.l_{0..3}\", \"s1.l_{4..7}\"] }\n";

  private static final int ROWS = 1_500;
  private static final int FILTERS = 4;

  private final Dice dice;
  private final Runnable upsetRedis;
  private final Twin fresh;
  private final Twin old;
  private final Shards shards;
  private final Table listed;
  private final List<String> counts = new ArrayList<>();
  private final List<String> listings = new ArrayList<>();
  private int offset;

  Revisits(Deployment first, Deployment second, long seed, Runnable upsetRedis) {
    this.dice = new Dice(-seed);
    this.upsetRedis = upsetRedis;
    this.fresh = second.twin();
    this.old = first.twin();
    this.shards = first.shards();
    Table random = Table.random("l", dice.pick(Type.KEYS), dice);
    this.listed =
        new Table(
            "l", random.columns(), List.of("PRIMARY KEY (id)", "KEY (create_time)", "KEY (k, id)"));
    fresh.create("l", listed.definition());
    fill(listed, ROWS);
  }

  @Override
  public void play(Twin twin, List<Table> tables, BiConsumer<Twin, String> compare) {
    if (counts.isEmpty()) {
      chooseQueries(tables.subList(0, 4));
    }
    switch (dice.below(60)) {
      case 0, 1, 2, 3, 4 -> {
        // Its transaction may hold the row.
        twin.agree("COMMIT");
        writeDirectly(dice.oneIn(2) ? listed : tables.get(dice.below(4)));
      }
      case 5 -> {
        twin.agree("COMMIT");
        old.agree("COMMIT");
        truncate(dice.oneIn(2) ? listed : tables.get(dice.below(4)), compare);
      }
      case 6, 7, 8 -> old.agree("START TRANSACTION WITH CONSISTENT SNAPSHOT");
      case 9, 10 -> upsetRedis.run();
      default -> {}
    }
    String sql = dice.oneIn(2) ? dice.pick(counts) : page();
    dice.some(3, () -> dice.pick(List.of(twin, fresh, old)))
        .forEach(asked -> compare.accept(asked, sql));
  }

  @Override
  public void close() {
    fresh.close();
    old.close();
    shards.close();
  }

  private void chooseQueries(List<Table> sharded) {
    for (int i = 0; i < FILTERS; i++) {
      counts.add("SELECT COUNT(*)" + filtered(sharded.get(i)));
      String rest = filtered(listed) + " OR id % 3 > 0";
      counts.add("SELECT COUNT(*), COUNT(l0)" + rest);
      listings.add(
          "SELECT *"
              + rest
              + dice.pick(
                      " ORDER BY create_time%1$s, id%1$s",
                      " ORDER BY k%1$s, id%1$s", " ORDER BY id%s")
                  .formatted(dice.maybe(2, " DESC")));
    }
  }

  private String filtered(Table table) {
    Expressions in = new Expressions(List.of(table), List.of(new Named(table, table.name())), dice);
    return in.from() + " WHERE " + in.condition(2, false);
  }

  /** Mostly near the last one, as a reader pages. */
  private String page() {
    offset = dice.oneIn(4) ? dice.below(ROWS + 100) : Math.max(0, offset + dice.below(100) - 30);
    return dice.pick(listings) + " LIMIT " + offset + ", 10";
  }

  private void writeDirectly(Table table) {
    int id = dice.below(table.equals(listed) ? ROWS : Table.IDS);
    Table.Column column =
        dice.pick(table.equals(listed) ? table.columns().subList(1, 8) : table.free());
    if (table.equals(listed) && dice.oneIn(3)) {
      String values = " VALUES " + table.row(id, dice);
      shards.of(id % 8).run("REPLACE INTO l_" + id % 8 + values);
      fresh.oracle().run("REPLACE INTO l" + values);
      return;
    }
    boolean deletes = dice.oneIn(3);
    String verb = deletes ? "DELETE FROM " : "UPDATE ";
    String rest =
        (deletes ? "" : " SET " + column.name() + " = " + Table.value(column, dice))
            + (dice.oneIn(2) || deletes ? " WHERE id = " + id : " WHERE id % 16 = " + id % 16);
    for (Client shard : List.of(shards.s0(), shards.s1())) {
      shard
          .column("SHOW TABLES LIKE '" + table.name() + "\\__'")
          .forEach(physical -> shard.run(verb + physical + rest));
    }
    fresh.oracle().run(verb + table.name() + rest);
  }

  private void truncate(Table table, BiConsumer<Twin, String> compare) {
    fresh.agree("TRUNCATE " + table.name());
    counts.forEach(sql -> compare.accept(fresh, sql));
    compare.accept(fresh, page());
    fill(table, table.equals(listed) ? ROWS : Table.IDS / 2);
  }

  private void fill(Table table, int count) {
    List<String> rows = IntStream.range(0, count).mapToObj(id -> table.row(id, dice)).toList();
    fresh.agree("INSERT INTO " + table.name() + " VALUES " + String.join(", ", rows));
  }
}
