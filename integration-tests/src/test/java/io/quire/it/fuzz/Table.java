package io.quire.it.fuzz;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A table with the columns id, k, create_time and some more. A row's shard key follows from its id,
 * so that the primary key holds over all physical tables.
 */
record Table(String name, List<Column> columns, List<String> indexes) {
  static final List<String> NAMES = List.of("t", "u", "m", "r", "b", "p");
  static final int IDS = 60;

  /** The map's entries. The table p is a plain one. */
  static final String MAP =
      """
      t: { method: hash, shard_key: k, physical: ["s0.t_{0..1}", "s1.t_{2..4}"], count_by: [g] }
      u: { method: hash, shard_key: k, physical: ["s0.u_{0..1}", "s1.u_{2..4}"] }
      m: { method: mod, shard_key: id, physical: [s1.m_0, s0.m_1, s1.m_2] }
      r: { method: range, shard_key: create_time, bounds: [2024-01-01, 2024-07-01], physical: [s0.r_0, s1.r_1, s0.r_2] }
      b: { method: broadcast }
      """;

  record Column(String name, Type type, boolean nullable) {}

  static Table random(String name, Type key, Dice dice) {
    List<Column> columns = new ArrayList<>();
    columns.add(new Column("id", Type.INT, false));
    columns.add(new Column("k", key, dice.oneIn(2)));
    columns.add(
        new Column(
            "create_time",
            name.equals("r") || !dice.oneIn(3) ? Type.DATETIME : Type.TIMESTAMP,
            dice.oneIn(2)));
    columns.add(new Column("g", dice.oneIn(3) ? Type.FOLDED : Type.INT, dice.oneIn(2)));
    for (int i = 0; i < 4; i++) {
      columns.add(new Column(name + i, dice.pick(Type.ALL), !dice.oneIn(3)));
    }
    columns.add(new Column(name + 4, Type.PRECISE, true));
    List<String> indexes = new ArrayList<>(List.of("PRIMARY KEY (id)"));
    columns.stream()
        .skip(1)
        .filter(column -> column.type.isIndexable() && dice.oneIn(3))
        .forEach(column -> indexes.add("KEY (" + column.name + ")"));
    return new Table(name, columns, indexes);
  }

  String definition() {
    return Stream.concat(
            columns.stream()
                .map(
                    column ->
                        column.name
                            + " "
                            + column.type.sql()
                            + (column.nullable ? " NULL" : " NOT NULL")),
            indexes.stream())
        .collect(joining(", "));
  }

  /** The columns that may be updated. */
  List<Column> free() {
    return columns.subList(3, columns.size());
  }

  /** The last column, which has room for all digits of a quotient. */
  String precise() {
    return columns.get(columns.size() - 1).name;
  }

  String row(int id, Dice dice) {
    return "(" + String.join(", ", values(id, dice)) + ")";
  }

  List<String> values(int id, Dice dice) {
    Dice fixed = new Dice(id * 31L + name.hashCode());
    return Stream.concat(
            Stream.of(Integer.toString(id)),
            columns.stream().skip(1).map(each -> value(each, free().contains(each) ? dice : fixed)))
        .toList();
  }

  static String value(Column column, Dice dice) {
    return column.nullable && dice.oneIn(6) ? "NULL" : dice.pick(column.type.values());
  }
}
