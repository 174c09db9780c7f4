package io.quire.it.rig;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** A deployment's databases, seen without the gateway. */
public record Shards(Client home, Client s0, Client s1) implements AutoCloseable {
  /** The shard of one of the tables that {@link Deployment#eightTables} lays out. */
  public Client of(int number) {
    return number < 4 ? s0 : s1;
  }

  /** Runs a statement on each of eight tables, with {@code %d} for the table's number. */
  public void onEachTable(String statement) {
    for (int i = 0; i < 8; i++) {
      of(i).run(statement.replace("%d", Integer.toString(i)));
    }
  }

  /** How many rows each of eight tables really holds that meet the condition. */
  public List<Long> sizes(String table, String condition) {
    return IntStream.range(0, 8)
        .mapToObj(
            i -> of(i).number("SELECT COUNT(*) FROM %s_%d WHERE %s".formatted(table, i, condition)))
        .toList();
  }

  /** How many rows eight tables really hold together. */
  public long scan(String table) {
    return sizes(table, "TRUE").stream().mapToLong(Long::longValue).sum();
  }

  /** The sum of a value over both shards. */
  public long sum(String query) {
    return s0.number(query) + s1.number(query);
  }

  public long status(String name) {
    return sum("SHOW GLOBAL STATUS LIKE '" + name + "'");
  }

  /** How many rows the servers read while the action runs. */
  public long rowsReadBy(Runnable action) {
    long before = rowsRead();
    action.run();
    return rowsRead() - before;
  }

  /** MySQL has the first of these counters, and MariaDB the second. */
  public long rowsRead() {
    return sum("SHOW GLOBAL STATUS WHERE Variable_name IN ('Innodb_rows_read', 'Rows_read')");
  }

  public boolean folded() {
    return folded(s0) && folded(s1);
  }

  /** Whether none of a shard's counters has a delta that could be folded. */
  public static boolean folded(Client shard) {
    return shard.column("SHOW TABLES LIKE '\\_quire\\_counter\\_%'").stream()
        .allMatch(
            table ->
                shard
                    .rows(
                        "SELECT 1 FROM `%s` WHERE _quire_kind >= 128 AND _quire_id > 0 LIMIT 1"
                            .formatted(table.replace("`", "``")))
                    .isEmpty());
  }

  public void awaitFolding() {
    Await.until("the deltas are folded", this::folded);
  }

  /** Every table and trigger, as {@code s0.name}, {@code s1.name} or {@code home.name}. */
  public List<String> objects() {
    List<String> names = new ArrayList<>();
    addObjects(names, "home", home);
    addObjects(names, "s0", s0);
    addObjects(names, "s1", s1);
    return names;
  }

  private static void addObjects(List<String> names, String label, Client database) {
    database.column("SHOW TABLES").forEach(name -> names.add(label + "." + name));
    database.column("SHOW TRIGGERS").forEach(name -> names.add(label + "." + name));
  }

  @Override
  public void close() {
    home.close();
    s0.close();
    s1.close();
  }
}
