package io.quire.it.fuzz;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/**
 * Writes a {@link ListTable} through the gateway or behind it, and the oracle alike. Each writer
 * has ids of its own, so the outcome does not depend on who comes first.
 */
final class ListWriter implements AutoCloseable {
  static final int WRITERS = 2;
  static final String[] SESSION = {
    "SET sql_mode = 'ALLOW_INVALID_DATES'",
    "SET time_zone = '+00:00'",
    "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
  };

  /** Ids so far apart have one writer and one physical table. */
  private static final int ROUND = 3 * ListTable.PARTS;

  /** Leaves the readers most of the CPU. */
  private static final Duration PAUSE = Duration.ofMillis(15);

  private final ListTable table;
  private final Dice dice;
  private final int number;
  private final Client gateway;
  private final Client oracle;
  private final Shards shards;
  private long nextId = ListTable.FIRST_ID + ListTable.ROWS;

  /** The writer with the number 0 goes through the gateway. */
  ListWriter(Deployment deployment, ListTable table, long seed, int number) {
    this.table = table;
    this.dice = new Dice(seed * 31 + number);
    this.number = number;
    this.gateway = deployment.connect();
    this.oracle = deployment.oracle();
    this.shards = deployment.shards();
    List.of(gateway, oracle, shards.s0(), shards.s1()).forEach(client -> client.run(SESSION));
  }

  void write() {
    LockSupport.parkNanos(PAUSE.toNanos());
    int part = dice.below(ListTable.PARTS);
    boolean direct = number > 0;
    Client client = !direct ? gateway : part < ListTable.PARTS / 2 ? shards.s0() : shards.s1();
    List<String> statements =
        switch (dice.below(8)) {
          case 0 -> List.of("BEGIN", change(part), change(part), "ROLLBACK");
          case 1 ->
              List.of(
                  "BEGIN",
                  change(part),
                  "SAVEPOINT s",
                  change(part),
                  "ROLLBACK TO s",
                  change(part),
                  "COMMIT");
          default -> List.of(change(part));
        };
    if (direct) {
      client.run("SET sql_log_bin = " + (dice.oneIn(40) ? 0 : 1));
    }
    for (String sql : statements) {
      client.run(sql.replace("<t>", direct ? "t_" + part : "t"));
      oracle.run(sql.replace("<t>", "t"));
    }
  }

  private String change(int part) {
    int rows = dice.oneIn(12) ? 120 : 1 + dice.below(6);
    if (dice.oneIn(3)) {
      long[] ids = ids(nextId, rows, part);
      nextId = ids[rows - 1] + 1;
      return LongStream.of(ids)
          .mapToObj(id -> table.row(id, dice))
          .collect(Collectors.joining("), (", "INSERT INTO <t> VALUES (", ")"));
    }
    long from = (long) ListTable.FIRST_ID + dice.below((int) nextId - ListTable.FIRST_ID);
    String where =
        LongStream.of(ids(from, rows, part))
            .mapToObj(Long::toString)
            .collect(Collectors.joining(", ", " WHERE id IN (", ")"));
    String column = dice.pick(ListTable.COLUMNS);
    return dice.oneIn(3)
        ? "DELETE FROM <t>" + where
        : "UPDATE <t> SET " + column + " = " + table.value(column, from, dice) + where;
  }

  /** Through the gateway they lie in all physical tables. */
  private long[] ids(long from, int rows, int part) {
    return LongStream.range(from, from + (rows + 1L) * ROUND)
        .filter(id -> Math.floorMod(id, 3) == number)
        .filter(id -> number == 0 || Math.floorMod(id, ListTable.PARTS) == part)
        .limit(rows)
        .toArray();
  }

  @Override
  public void close() {
    gateway.close();
    oracle.close();
    shards.close();
  }
}
