package io.quire.it.fuzz;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;

/**
 * Writes that meet the keys of a {@link KeyedSchema} and move rows, each followed by reads of what
 * it may have changed. MySQL checks keys row by row, so each write of several rows has an order.
 */
record KeyedStatements(KeyedSchema schema, Dice dice) {
  private static final String INTO = " (" + String.join(", ", KeyedSchema.COLUMNS) + ")";

  /** A cascade must leave automatic timestamps alone, and any other change must set them. */
  private static final String READ = "SELECT *, changed > '2020-01-01' FROM ";

  /** Parents come before their children only by luck, so each table is offered rows twice. */
  List<String> fill() {
    List<String> statements = new ArrayList<>();
    for (int turn = 0; turn < 2; turn++) {
      Table.NAMES.forEach(table -> statements.add("INSERT IGNORE INTO " + table + rows(30)));
    }
    return statements;
  }

  List<String> next() {
    if (dice.oneIn(8)) {
      return List.of(view());
    }
    if (dice.oneIn(10)) {
      return settings();
    }
    String table = dice.pick(Table.NAMES);
    List<String> statements = new ArrayList<>(List.of(write(table)));
    if (dice.oneIn(6)) {
      Table.NAMES.forEach(each -> statements.add(READ + each));
    } else {
      statements.add(READ + table + dice.maybe(2, " WHERE " + filter()));
    }
    if (dice.oneIn(3)) {
      statements.add("SELECT COUNT(*) FROM " + dice.pick(Table.NAMES));
    }
    return statements;
  }

  private String write(String table) {
    String ignore = dice.maybe(4, "IGNORE ");
    String ordered =
        " WHERE " + filter() + " ORDER BY id" + dice.maybe(3, " DESC") + dice.maybe(3, " LIMIT 2");
    String column = dice.pick(KeyedSchema.COLUMNS);
    return switch (dice.below(14)) {
      case 0 -> "INSERT INTO " + table + rows(1);
      case 1 -> "INSERT INTO " + table + rows(3);
      case 2, 3, 4 -> "INSERT IGNORE INTO " + table + rows(10);
      case 5 -> "REPLACE INTO " + table + rows(2);
      case 6 ->
          "INSERT %sINTO %s%s ON DUPLICATE KEY UPDATE %4$s = VALUES(%4$s)"
              .formatted(ignore, table, rows(3), column);
      case 7 -> "INSERT INTO " + table + rows(2) + " ON DUPLICATE KEY UPDATE " + assignment();
      case 8 ->
          "INSERT %sINTO %s%s SELECT %s FROM %s%s"
              .formatted(
                  ignore,
                  table,
                  INTO,
                  String.join(", ", KeyedSchema.COLUMNS),
                  dice.pick(Table.NAMES),
                  ordered);
      case 9, 10, 11 ->
          "UPDATE "
              + ignore
              + table
              + " SET "
              + String.join(", ", dice.some(2, this::assignment))
              + ordered;
      // It is refused where its own cascade could change which rows a LIMIT or a filter takes.
      case 12 ->
          "DELETE %sFROM %s WHERE id %% 7 = %s ORDER BY id".formatted(ignore, table, dice.below(7));
      default -> "DELETE FROM " + table + " WHERE id = " + dice.below(KeyedSchema.IDS);
    };
  }

  private String assignment() {
    String column =
        dice.oneIn(3) ? dice.pick("id", "k", "create_time") : dice.pick(KeyedSchema.COLUMNS);
    return switch (dice.below(8)) {
      case 0 ->
          "%1$s = (%1$s + %2$d) %% %3$d"
              .formatted(dice.pick("id", "k"), 1 + dice.below(3), KeyedSchema.IDS);
      case 1 ->
          dice.pick(
              "k = id",
              "parent_id = k",
              "code = parent_code",
              "create_time = create_time + INTERVAL 5 MONTH");
      default -> column + " = " + schema.value(column, dice);
    };
  }

  private String filter() {
    return switch (dice.below(5)) {
      case 0, 1 -> "id = " + dice.below(KeyedSchema.IDS);
      case 2 -> "k <=> " + schema.value("k", dice);
      case 3 -> "g = " + dice.below(6);
      default -> "id BETWEEN %d AND %d".formatted(dice.below(15), 10 + dice.below(15));
    };
  }

  private String rows(int most) {
    return INTO
        + " VALUES "
        + String.join(
            ", ",
            dice.some(
                most,
                () ->
                    KeyedSchema.COLUMNS.stream()
                        .map(column -> schema.value(column, dice))
                        .collect(joining(", ", "(", ")"))));
  }

  private String view() {
    String view = dice.pick(KeyedSchema.VIEWS);
    return switch (dice.below(4)) {
      case 0 -> "SELECT COUNT(*) FROM " + view + dice.maybe(2, " WHERE " + filter());
      case 1 -> "SELECT * FROM " + view + " WHERE " + filter();
      case 2 -> "SELECT * FROM %s ORDER BY id LIMIT %d, 5".formatted(view, dice.below(12));
      default ->
          "SELECT v.id, z.g FROM %s v JOIN %s z ON z.id = v.k"
              .formatted(view, dice.pick(Table.NAMES));
    };
  }

  private List<String> settings() {
    return switch (dice.below(6)) {
      case 0, 1 ->
          List.of(
              "COMMIT",
              "SET SESSION TRANSACTION ISOLATION LEVEL "
                  + dice.pick("READ COMMITTED", "REPEATABLE READ"),
              "BEGIN");
      case 2 ->
          List.of(
              "SET foreign_key_checks = 0",
              write(dice.pick(Table.NAMES)),
              "SET foreign_key_checks = 1");

      default -> List.of(dice.pick("COMMIT", "ROLLBACK"));
    };
  }
}
