package io.quire.it.fuzz;

import static java.util.stream.Collectors.joining;

import io.quire.it.fuzz.Expressions.Named;
import java.util.ArrayList;
import java.util.List;

/** Writes of every form, with transactions and settings around them. None moves a row. */
final class Writes {
  private final List<Table> tables;
  private final Dice dice;
  private int copies;

  Writes(List<Table> tables, Dice dice) {
    this.tables = tables;
    this.dice = dice;
  }

  List<String> next() {
    Table table = dice.pick(tables);
    Expressions in =
        new Expressions(
            tables.stream().filter(each -> !each.equals(table)).toList(),
            List.of(new Named(table, table.name())),
            dice);
    String name = table.name();
    String filter = " WHERE " + in.condition(2, true);
    String limit =
        dice.maybe(3, " ORDER BY " + in.sortable(false).sql() + ", id LIMIT " + dice.below(5));
    String join =
        name
            + dice.pick(" JOIN ", " LEFT JOIN ")
            + dice.pick(in.all()).name()
            + " z ON z.%1$s = %2$s.%1$s".formatted(dice.pick("id", "k"), name);
    String column = dice.pick(table.free()).name();
    return switch (dice.below(24)) {
      case 0 -> List.of("INSERT INTO " + name + rows(table, 2));
      case 1, 2 -> List.of("INSERT IGNORE INTO " + name + rows(table, 12));
      case 3 -> List.of("REPLACE INTO " + name + rows(table, 6));
      case 4 ->
          List.of(
              "INSERT INTO "
                  + name
                  + rows(table, 6)
                  + dice.pick(
                          " ON DUPLICATE KEY UPDATE %1$s = VALUES(%1$s)",
                          " AS new ON DUPLICATE KEY UPDATE %1$s = new.%1$s")
                      .formatted(column));
      case 5 -> List.of(copy(table, filter));
      case 6 ->
          List.of(
              "INSERT INTO "
                  + name
                  + " SELECT * FROM (SELECT * FROM "
                  + name
                  + filter
                  + ") s ON DUPLICATE KEY UPDATE "
                  + assignment(table, ""));
      case 7, 8 -> List.of("UPDATE " + name + " SET " + assignment(table, "") + filter + limit);
      case 9 -> List.of("DELETE FROM " + name + filter + " AND id % 4 = " + dice.below(4) + limit);
      case 10 ->
          List.of(
              "UPDATE "
                  + join
                  + " SET "
                  + assignment(table, name + ".")
                  + " WHERE z.id < "
                  + dice.below(30));
      case 11 ->
          List.of(
              "DELETE " + name + " FROM " + join + " WHERE z.id = " + dice.below(Table.IDS),
              "DELETE FROM " + name + " WHERE id >= 1000");
      case 12 ->
          List.of(
              "UPDATE " + name + " SET g = COALESCE(FLOOR(" + in.scalar() + "), 0) % 9" + filter);
      case 13 -> List.of(risky(table, in));
      case 14, 15 ->
          List.of(
              quotient(table, in, filter, limit),
              "SELECT id, " + table.precise() + " FROM " + name);
      case 16 ->
          List.of(
              "BEGIN",
              "UPDATE " + name + " SET " + assignment(table, "") + filter,
              malformed(name),
              dice.pick("ROLLBACK", "ROLLBACK", "COMMIT"),
              "SELECT * FROM " + name);
      case 17, 18, 19, 20, 21 -> onKey();
      default -> settings();
    };
  }

  /** A write of one of the tables that lie together, which reads the other by the shard key. */
  private List<String> onKey() {
    int first = dice.below(2);
    Table table = tables.get(first);
    Table other = tables.get(dice.oneIn(5) ? 4 : 1 - first);
    String name = table.name();
    String key = dice.pick(table.columns().get(1).type().values());
    String equal = " z.k = " + (dice.oneIn(5) ? key : name + ".k");
    String rows =
        " FROM " + other.name() + " z WHERE" + equal + " AND z.id < " + dice.below(Table.IDS);
    String join = name + dice.pick(" JOIN ", " LEFT JOIN ") + other.name() + " z ON" + equal;
    String few =
        name + ".id % 9 = " + dice.below(9) + dice.maybe(3, " AND " + name + ".k = " + key);
    String found =
        dice.pick(
                "EXISTS (SELECT 1",
                "NOT EXISTS (SELECT 1",
                name + ".k IN (SELECT z.k",
                name + ".k NOT IN (SELECT z.k")
            + rows
            + ")";
    String write =
        switch (dice.below(5)) {
          case 0 -> "UPDATE " + name + " SET " + assignment(table, "") + " WHERE " + found;
          case 1 ->
              "UPDATE "
                  + name
                  + " SET "
                  + table.precise()
                  + " = (SELECT SUM(z.id) / 7"
                  + rows
                  + ") WHERE "
                  + few;
          case 2 ->
              "UPDATE "
                  + join
                  + " SET "
                  + assignment(table, name + ".")
                  + dice.pick(" WHERE z.id < 20", " WHERE z.id IS NULL");
          case 3 -> "DELETE FROM " + name + " WHERE " + few + " AND " + found;
          default -> "DELETE " + name + " FROM " + join + " WHERE " + few;
        };
    return List.of(write, "SELECT * FROM " + name);
  }

  /** A write that strict mode may stop. Every plan tests its condition on all rows. */
  private String risky(Table table, Expressions in) {
    String name = table.name();
    String ignore = dice.maybe(4, "IGNORE ");
    String where = " WHERE " + in.risky();
    String set = " SET " + assignment(table, name + ".");
    Expressions other = in.inner();
    return switch (dice.below(4)) {
      case 0 -> "DELETE " + ignore + "FROM " + name + where + " LIMIT 1000";
      case 1 -> "UPDATE " + ignore + name + set + where + " ORDER BY id + 0 LIMIT 3";
      case 2 ->
          "UPDATE %s%s LEFT JOIN %s z ON z.id = %2$s.id%s WHERE %s"
              .formatted(ignore, name, dice.pick(in.all()).name(), set, qualified(table).risky());
      default -> upsert(table, ignore, "COUNT(*)", other.from() + " WHERE " + other.risky());
    };
  }

  /** The table's columns, by names that a join leaves unambiguous. */
  private Expressions qualified(Table table) {
    Named named = new Named(table, table.name());
    return new Expressions(tables, List.of(named, named), dice);
  }

  /** A write of a value that has more digits than its type shows. */
  private String quotient(Table table, Expressions in, String filter, String limit) {
    String name = table.name();
    String set = " SET " + name + "." + table.precise() + " = ";
    String divisor = " / " + dice.pick("3", "7", "30000");
    Expressions other = in.inner();
    String id = other.tables().get(0).alias() + ".id";
    return switch (dice.below(6)) {
      case 0 ->
          "UPDATE %s %s %s z ON z.id = %1$s.id%s(z.id + %1$s.id)%s"
              .formatted(
                  name, dice.pick("JOIN", "LEFT JOIN"), dice.pick(in.all()).name(), set, divisor);
      case 1 -> "UPDATE " + name + set + in.scalar() + divisor + filter + limit;
      case 2 -> "UPDATE " + name + set + "id" + divisor + filter + limit;
      case 3 -> "UPDATE " + name + set + "RAND(" + dice.below(9) + ")" + filter + " ORDER BY id";
      case 4 ->
          "INSERT INTO %1$s SELECT id + %2$d, %3$s, id%4$s FROM %1$s WHERE id %% 9 = 1 AND id < 1000"
              .formatted(name, ++copies * 1000, middleColumns(table), divisor);
      default ->
          upsert(
              table,
              "",
              dice.pick(
                  "SUM(" + id + divisor + ")", "AVG(" + id + ")", "MAX(" + id + ")" + divisor),
              other.from() + other.where(false));
    };
  }

  private static String middleColumns(Table table) {
    return table.columns().subList(1, table.columns().size() - 1).stream()
        .map(Table.Column::name)
        .collect(joining(", "));
  }

  /** Stores one row, whose last value is an aggregate of other rows. */
  private String upsert(Table table, String ignore, String aggregate, String rest) {
    List<String> values = new ArrayList<>(table.values(dice.below(Table.IDS), dice));
    values.set(values.size() - 1, aggregate);
    return "INSERT %sINTO %s SELECT %s%s ON DUPLICATE KEY UPDATE %5$s = VALUES(%5$s)"
        .formatted(ignore, table.name(), String.join(", ", values), rest, table.precise());
  }

  /** A statement that would end a transaction, if it could be parsed. */
  private String malformed(String table) {
    return dice.pick(
            "ALTER TABLE %s ADD COLUMN",
            "ALTER TABLE %s RENAME TO",
            "CREATE TABLE %s (id INT,)",
            "CREATE INDEX i ON %s",
            "CREATE VIEW v AS SELECT FROM %s",
            "DROP TABLE %s,",
            "DROP INDEX ON %s",
            "TRUNCATE TABLE %s NOW",
            "RENAME TABLE %s",
            "ANALYZE TABLE %s,",
            "OPTIMIZE TABLE %s AT ONCE",
            "LOCK TABLES %s",
            "LOCK TABLES %s WRITE,",
            "START TRANSACTION READ %s",
            "BEGIN %s",
            "COMMIT AND %s",
            "SET autocommit = 1 %s",
            "DELETE FROM %s WHERE")
        .formatted(table);
  }

  private List<String> settings() {
    return switch (dice.below(6)) {
      case 2 ->
          List.of("SET sql_mode = " + dice.pick("DEFAULT", "DEFAULT", "'ONLY_FULL_GROUP_BY'"));
      case 0 ->
          List.of(
              "COMMIT",
              "SET SESSION TRANSACTION ISOLATION LEVEL "
                  + dice.pick("READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"),
              "BEGIN");
      case 1 -> List.of("SET time_zone = " + dice.pick("'+00:00'", "'+05:30'", "'-08:00'"));
      default -> List.of(dice.pick("COMMIT", "ROLLBACK"));
    };
  }

  private String rows(Table table, int most) {
    return " VALUES "
        + String.join(", ", dice.some(most, () -> table.row(dice.below(Table.IDS), dice)));
  }

  private String copy(Table table, String filter) {
    String others = table.columns().stream().skip(1).map(Table.Column::name).collect(joining(", "));
    return "INSERT INTO %1$s SELECT id + %2$d, %3$s FROM %1$s%4$s AND id < 1000 ORDER BY id LIMIT 3"
        .formatted(table.name(), ++copies * 1000, others, filter);
  }

  private String assignment(Table table, String prefix) {
    Table.Column column = dice.pick(table.free());
    boolean adds = column.type().sql().equals("TINYINT");
    return prefix
        + column.name()
        + " = "
        + (adds ? table.name() + "." + column.name() + " + 1" : Table.value(column, dice));
  }
}
