package io.quire.it.fuzz;

import java.util.ArrayList;
import java.util.List;

/**
 * A generated list of a {@link ListTable}, with its counts.
 *
 * @param conditions all of which must hold
 * @param order as the client writes it, which may leave ties
 * @param wholeOrder with what the gateway promises for those
 */
record ListQuery(List<String> conditions, String order, String wholeOrder, String grouping) {
  private static final List<String> COUNTED = List.of("status", "kind", "tenant", "tenant");
  private static final List<String> DATED = List.of("create_time", "day", "seen");

  static ListQuery of(ListTable table, Dice dice) {
    String column = dice.pick(ListTable.RANKED);
    String direction = dice.maybe(2, " DESC");
    String whole = column + direction + (column.equals("id") ? "" : ", id" + direction);
    List<String> conditions = new ArrayList<>();
    for (int i = dice.below(3); i > 0; i--) {
      conditions.add(ofGroups(table, dice));
    }
    if (dice.oneIn(2)) {
      conditions.add(ofRange(table, dice.oneIn(6) ? dice.pick(ListTable.RANKED) : column, dice));
    }
    String grouping =
        dice.oneIn(3)
            ? dice.pick(
                    "DATE(%s)",
                    "YEAR(%s)",
                    "YEAR(%1$s), MONTH(%1$s)",
                    "DATE(%1$s), HOUR(%1$s)",
                    "DATE(%s), status")
                .formatted(DATED.contains(column) ? column : "create_time")
            : dice.pick("status", "kind", "tenant", "status, kind", "tenant, status");
    return new ListQuery(conditions, dice.oneIn(3) ? column + direction : whole, whole, grouping);
  }

  /** The same, in words that no counter covers. */
  ListQuery uncovered() {
    List<String> more = new ArrayList<>(conditions);
    more.add("id + 0 = id");
    return new ListQuery(more, order, wholeOrder, grouping);
  }

  String all() {
    return "SELECT id" + from() + " ORDER BY " + wholeOrder;
  }

  String page(int offset, int rows) {
    return "SELECT id, status" + from() + " ORDER BY " + order + " LIMIT " + offset + ", " + rows;
  }

  String count() {
    return "SELECT COUNT(*)" + from();
  }

  String groups() {
    return "SELECT " + grouping + ", COUNT(*)" + from() + " GROUP BY " + grouping;
  }

  private String from() {
    return " FROM t" + (conditions.isEmpty() ? "" : " WHERE " + String.join(" AND ", conditions));
  }

  private static String ofGroups(ListTable table, Dice dice) {
    String column = dice.pick(COUNTED);
    String value = table.constant(column, dice);
    String values = "(" + value + ", " + table.constant(column, dice) + ")";
    return switch (dice.below(10)) {
      case 0, 1 -> column + " <> " + value;
      case 2 -> column + " IN " + values;
      case 3 -> column + " NOT IN " + values;
      case 4 -> column + dice.pick(" IS NULL", " IS NOT NULL", " IS NOT NULL");
      case 5 -> "(" + column + " = " + value + " OR " + ofGroups(table, dice) + ")";
      case 6 -> "status " + dice.pick("<", ">=") + " " + table.constant("status", dice);
      default -> column + " = " + value;
    };
  }

  private static String ofRange(ListTable table, String column, Dice dice) {
    String value = table.constant(column, dice);
    String strict = dice.pick(" < ", " > ");
    String any = dice.pick(" < ", " <= ", " > ", " >= ");
    String id = table.constant("id", dice);
    int kind = dice.below(DATED.contains(column) ? 8 : 5);
    return switch (kind) {
      case 0 -> column + " BETWEEN " + value + " AND " + table.constant(column, dice);
      case 1 -> "(" + column + ", id)" + any + "(" + value + ", " + id + ")";
      case 2 -> "(%1$s%2$s%3$s OR %1$s = %3$s AND id%2$s%4$s)".formatted(column, strict, value, id);
      case 5, 6 ->
          "DATE(" + column + ")" + (dice.oneIn(5) ? " = " : any) + table.constant("day", dice);
      case 7 -> "YEAR(" + column + ")" + (dice.oneIn(2) ? " = " : any) + (2023 + dice.below(3));
      default -> column + any + value;
    };
  }
}
