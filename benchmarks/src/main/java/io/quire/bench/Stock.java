package io.quire.bench;

import static io.quire.gateway.demo.SampleShop.DATABASE;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.quire.gateway.demo.Account;
import io.quire.gateway.demo.Progress;
import io.quire.gateway.demo.SampleServer;
import io.quire.gateway.demo.SampleShop;
import io.quire.router.config.TableRule;
import io.quire.router.schema.Column;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.LongStream;

/** Puts the same rows into the shards and into the one MySQL, and keeps them for later runs. */
final class Stock {
  /** Raise it when the rows or the tables change, so that what was kept is loaded anew. */
  private static final int VERSION = 2;

  private static final int IDS_PER_INSERT = 50_000;
  private static final int EVERY_ID = -1;

  static final Placement PLACEMENT =
      new Placement(
          TableRule.Method.HASH,
          new KeyType(new Column("id", "bigint", "bigint", 19, 0, null, false, "")),
          OrderTable.PHYSICAL_TABLES,
          List.of());

  /** A real table, with the rows of one physical table or with all. */
  private record TableCopy(Account account, OrderTable table, int number) {
    String name() {
      return number == EVERY_ID ? table.name() : table.physical(number);
    }
  }

  private interface Chore {
    void run(TableCopy copy) throws SQLException;
  }

  private final Gateways gateways;
  private final SampleServer single;
  private final List<TableCopy> copies = new ArrayList<>();
  private final List<Account> databases = new ArrayList<>();
  private final String label;
  private final long rows;

  Stock(Gateways gateways, SampleServer single, long rows) {
    this.gateways = gateways;
    this.single = single;
    this.rows = rows;
    this.label = rows + " orders, version " + VERSION;
    List<SampleShop.Shard> shards = gateways.shop().shards();
    databases.add(single.account(DATABASE));
    shards.forEach(shard -> databases.add(shard.account()));
    for (OrderTable table : OrderTable.all(rows)) {
      copies.add(new TableCopy(single.account(DATABASE), table, EVERY_ID));
      for (int number = 0; number < OrderTable.PHYSICAL_TABLES; number++) {
        int shard = number * shards.size() / OrderTable.PHYSICAL_TABLES;
        copies.add(new TableCopy(shards.get(shard).account(), table, number));
      }
    }
  }

  /** Loads the rows unless an earlier run has, and reads them into the buffer pools. */
  void provide() throws IOException, InterruptedException, SQLException {
    if (isLoaded()) {
      System.out.printf(Locale.ROOT, "Reusing the %,d orders of an earlier run%n", rows);
    } else {
      load();
    }
    LongAdder read = new LongAdder();
    onEach("Reading rows into the buffer pools", read, copy -> warm(copy, read));
  }

  private boolean isLoaded() throws SQLException {
    for (Account database : databases) {
      try (Connection server =
          Jdbc.connect(new Account(database.port(), database.user(), database.password(), ""))) {
        String marks =
            "SELECT table_comment FROM information_schema.tables"
                + " WHERE table_schema = '%s' AND table_name = 'whole_load'";
        if (!Jdbc.query(server, marks.formatted(database.database())).equals(List.of(label))) {
          return false;
        }
      }
    }
    return true;
  }

  /** The marks come last, so that a load that was cut short is never taken for a whole one. */
  private void load() throws IOException, InterruptedException, SQLException {
    gateways.shop().reset();
    single.reset(DATABASE);
    LongAdder loaded = new LongAdder();
    onEach("Loading rows into three servers", loaded, copy -> fill(copy, loaded));
    System.out.println("Installing the counters");
    gateways.install();
    for (Account database : databases) {
      Jdbc.execute(database, "CREATE TABLE whole_load (id INT) COMMENT '" + label + "'");
    }
  }

  private static void fill(TableCopy copy, LongAdder loaded) throws SQLException {
    long rows = copy.table.rows();
    try (Connection connection = Jdbc.connect(copy.account);
        Statement statement = connection.createStatement()) {
      statement.execute(OrderTable.create(copy.name()));
      int step = IDS_PER_INSERT * (copy.number == EVERY_ID ? 1 : OrderTable.PHYSICAL_TABLES);
      for (long before = 0; before < rows; before += step) {
        long[] ids =
            LongStream.rangeClosed(before + 1, Math.min(rows, before + step))
                .filter(id -> copy.number == EVERY_ID || copy.number == tableOf(id))
                .toArray();
        loaded.add(statement.executeUpdate(copy.table.fill(copy.name(), ids)));
      }
    }
  }

  static int tableOf(long id) {
    return PLACEMENT.tableOf(requireNonNull(PLACEMENT.keyType().parse(Long.toString(id))));
  }

  /** Fresh statistics too, so that plans do not depend on whether this run did the loading. */
  private static void warm(TableCopy copy, LongAdder read) throws SQLException {
    String from = " FROM " + copy.name();
    try (Connection connection = Jdbc.connect(copy.account);
        Statement statement = connection.createStatement()) {
      // A run that was cut short may have left some of its own orders.
      statement.execute("DELETE" + from + " WHERE id > " + copy.table.rows());
      Jdbc.query(connection, "ANALYZE TABLE " + copy.name());
      Jdbc.query(connection, "SELECT SUM(id)" + from + " FORCE INDEX (by_time)");
      Jdbc.query(
          connection, "SELECT SUM(id)" + from + " FORCE INDEX (by_region)" + OrderTable.FILTER);
      read.add(Jdbc.number(connection, "SELECT COUNT(*)" + from + " WHERE amount > 0"));
    }
  }

  private void onEach(String title, LongAdder done, Chore chore)
      throws InterruptedException, SQLException {
    long total = 2 * OrderTable.all(rows).stream().mapToLong(OrderTable::rows).sum();
    Progress progress = new Progress(title, total);
    ExecutorService threads =
        Executors.newFixedThreadPool(Math.max(2, Runtime.getRuntime().availableProcessors()));
    try {
      List<Future<?>> chores = new ArrayList<>();
      for (TableCopy copy : copies) {
        chores.add(
            threads.submit(
                () -> {
                  chore.run(copy);
                  return copy;
                }));
      }
      for (Future<?> each : chores) {
        while (!hasEnded(each)) {
          progress.show(done.sum());
        }
      }
      progress.show(done.sum());
    } catch (ExecutionException e) {
      throw new SQLException(title + " failed: " + e.getCause(), e);
    } finally {
      threads.shutdownNow();
    }
  }

  private static boolean hasEnded(Future<?> chore) throws ExecutionException, InterruptedException {
    try {
      chore.get(2, SECONDS);
      return true;
    } catch (TimeoutException notYet) {
      return false;
    }
  }
}
