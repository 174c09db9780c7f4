package io.quire.it.adoption;

import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.stream.IntStream;

/**
 * An application that has sharded its orders by hand over 64 tables, and writes to them without a
 * gateway. The oracle gets each of its writes too.
 */
final class OldShop implements AutoCloseable {
  static final int TABLES = 64;
  static final String COUNT = "SELECT COUNT(*) FROM orders";

  private static final int ROWS = TABLES * 150;
  private static final Duration THINKING = Duration.ofMillis(20);
  private static final String COLUMNS =
      " (id BIGINT PRIMARY KEY, user_id INT NOT NULL, status TINYINT NOT NULL,"
          + " create_time DATETIME NOT NULL, KEY by_time (create_time, id))";

  private final Shards shards;
  private final List<Client> oracles = new ArrayList<>();
  private final List<Writers> writers = new ArrayList<>();

  /**
   * Each round of writes shares it. Whoever has it alone finds the oracle level with the shards.
   */
  private final ReadWriteLock rounds = new ReentrantReadWriteLock(true);

  OldShop(Deployment deployment) {
    shards = deployment.shards();
    for (int shard = 0; shard < 2; shard++) {
      oracles.add(deployment.oracle());
    }
    oracles.get(0).run("CREATE TABLE orders" + COLUMNS);
    oracles.get(0).fill("orders", ROWS, i -> row(i, i % TABLES));
    for (int table = 0; table < TABLES; table++) {
      int number = table;
      shard(table).run("CREATE TABLE " + name(table) + COLUMNS);
      shard(table).fill(name(table), ROWS / TABLES, i -> row(i * TABLES + number, number));
    }
    for (int first : List.of(0, TABLES / 2)) {
      Client oracle = oracles.get(writers.size());
      writers.add(
          new Writers(
              1,
              writer -> writerOf(deployment.shards(), first),
              (client, round) -> write(client, oracle, first, round)));
    }
  }

  static String name(int table) {
    return "orders_%02d".formatted(table);
  }

  Client shard(int table) {
    return table < TABLES / 2 ? shards.s0() : shards.s1();
  }

  private static Client writerOf(Shards own, int table) {
    own.home().close();
    (table == 0 ? own.s1() : own.s0()).close();
    Client writer = table == 0 ? own.s0() : own.s1();
    // The server fails a write that has queued behind DDL for longer.
    writer.run("SET lock_wait_timeout = 2");
    return writer;
  }

  /** Only the user tells a row's table. */
  private static String row(int serial, int table) {
    return "%d, %d, %d, %s"
        .formatted(
            id(serial),
            scatter(serial, 500) * TABLES + table,
            serial % 3,
            time(300L * scatter(serial, 5000)));
  }

  private static long id(int serial) {
    return serial * 100L + scatter(serial, 100);
  }

  private void write(Client shard, Client oracle, int firstTable, int round) {
    int table = firstTable + round % (TABLES / 2);
    int lap = round / (TABLES / 2);
    int added = ROWS + lap * TABLES + table;
    int old = lap * TABLES + table;
    List<String> writes =
        List.of(
            "INSERT INTO %s (id, user_id, status, create_time) VALUES (" + row(added, table) + ")",
            lap % 2 == 0
                ? "UPDATE %s SET status = 1, create_time = "
                    + time(round)
                    + " WHERE id = "
                    + id(old)
                : "DELETE FROM %s WHERE id = " + id(old));
    holding(
        rounds.readLock(),
        () -> {
          shard.run("BEGIN");
          writes.forEach(sql -> shard.run(sql.formatted(name(table))));
          shard.run("COMMIT");
          writes.forEach(sql -> oracle.run(sql.formatted("orders")));
        });
    LockSupport.parkNanos(THINKING.toNanos());
  }

  void compareCountsAndPages(Twin twin) {
    String page = "SELECT id, user_id, status, create_time FROM orders ";
    compare(
        twin,
        page + "ORDER BY create_time, id LIMIT 7000, 20",
        page + "WHERE status = 1 ORDER BY create_time DESC, id DESC LIMIT 2500, 20");
  }

  void compareCounts(Twin twin) {
    compare(twin);
  }

  /** The writers pause while both snapshots are taken, and go on while they are read. */
  private void compare(Twin twin, String... pages) {
    holding(
        rounds.writeLock(), () -> twin.agree("START TRANSACTION WITH CONSISTENT SNAPSHOT", COUNT));
    twin.agree(COUNT + " WHERE status = 1");
    twin.agree(pages);
    twin.agree("COMMIT");
  }

  /** Adds a column as online tools do. The old table stays, with any triggers that others made. */
  void copyAndRename(int table, String column) {
    String old = name(table);
    Client tool = shard(table);
    String upsert =
        "REPLACE INTO _new (id, user_id, status, create_time) VALUES (NEW.id, NEW.user_id, NEW.status, NEW.create_time)";
    tool.run(
        "CREATE TABLE _new LIKE " + old,
        "ALTER TABLE _new ADD " + column,
        "CREATE TRIGGER tool_delete AFTER DELETE ON %s FOR EACH ROW DELETE FROM _new WHERE id = OLD.id"
            .formatted(old),
        "CREATE TRIGGER tool_update AFTER UPDATE ON %s FOR EACH ROW %s".formatted(old, upsert),
        "CREATE TRIGGER tool_insert AFTER INSERT ON %s FOR EACH ROW %s".formatted(old, upsert));
    // The copy's own row locks could deadlock with a writer, which would be no fault of Quire's.
    holding(
        rounds.writeLock(),
        () ->
            tool.run(
                "INSERT IGNORE INTO _new (id, user_id, status, create_time) SELECT * FROM " + old));
    tool.run(
        "RENAME TABLE %1$s TO _old, _new TO %1$s".formatted(old),
        "DROP TRIGGER tool_insert",
        "DROP TRIGGER tool_update",
        "DROP TRIGGER tool_delete");
  }

  /** Waits until every table has been written again. It fails if any write has. */
  void awaitLap() {
    writers.forEach(each -> each.awaitRounds(TABLES / 2));
  }

  /** Stops writing, and gives the number of transactions. It fails if any write has. */
  int finish() {
    writers.forEach(Writers::finish);
    return writers.stream().mapToInt(Writers::rounds).sum();
  }

  /** The names of all tables and triggers, and the definitions of the orders' tables. */
  List<String> schema() {
    List<String> schema = new ArrayList<>(shards.objects());
    IntStream.range(0, TABLES)
        .forEach(n -> schema.add(shard(n).rows("SHOW CREATE TABLE " + name(n)).get(0).get(1)));
    return schema;
  }

  private static void holding(Lock lock, Runnable action) {
    lock.lock();
    try {
      action.run();
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void close() {
    writers.forEach(Writers::close);
    oracles.forEach(Client::close);
    shards.close();
  }
}
