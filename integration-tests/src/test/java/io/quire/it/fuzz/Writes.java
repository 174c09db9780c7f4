package io.quire.it.fuzz;

import static java.util.stream.Collectors.joining;

import io.quire.it.fuzz.Expressions.Named;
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
    return switch (dice.below(14)) {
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
      default -> settings();
    };
  }

  private List<String> settings() {
    return switch (dice.below(5)) {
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
