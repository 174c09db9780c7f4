package io.quire.bench;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.IntStream;

/** Tables with made-up rows, parents first. The name is that of their database. */
record Schema(String name, List<Table> tables) {
  static final int PHYSICAL_TABLES = 8;
  static final String PLAIN = "";
  static final String BROADCAST = "broadcast";

  /**
   * One table.
   *
   * @param method as in the shard map, or {@link #PLAIN}
   * @param values a row's values, as SQL over its number {@code n}, which counts from 0
   */
  record Table(
      String name,
      String method,
      String shardKey,
      String columns,
      List<String> foreignKeys,
      long rows,
      String values) {
    boolean isSharded() {
      return !shardKey.isEmpty();
    }

    String create() {
      return "CREATE TABLE %s (%s%s)"
          .formatted(
              name,
              columns,
              foreignKeys.stream().map(key -> ", FOREIGN KEY " + key).collect(joining()));
    }

    /** The peers cannot keep foreign keys across shards, and their loads set every id. */
    String createForPeer(String as) {
      return "CREATE TABLE %s (%s)".formatted(as, columns.replace(" AUTO_INCREMENT", ""));
    }

    String physical(int number) {
      return name + "_" + number;
    }

    /** Physical tables go to the servers in turn. */
    String mapEntry(int servers) {
      if (!isSharded()) {
        return method.equals(PLAIN) ? "" : "  %s: { method: %s }\n".formatted(name, method);
      }
      String physical =
          IntStream.range(0, PHYSICAL_TABLES)
              .mapToObj(i -> "s" + i % servers + "." + physical(i))
              .collect(joining(", "));
      return "  %s: { method: %s, shard_key: %s, physical: [%s] }\n"
          .formatted(name, method, shardKey, physical);
    }
  }

  long rows() {
    return tables.stream().mapToLong(Table::rows).sum();
  }
}
