package io.quire.it.fuzz;

import static java.util.stream.Collectors.joining;

import io.quire.it.fuzz.Expressions.Named;
import java.util.ArrayList;
import java.util.List;

/**
 * Joins of plain columns that start from a look-up or a page, as ORMs write them. Most are joined
 * in the gateway, and the others are counted or paged through one of their tables.
 */
record LookupQueries(List<Table> tables, Dice dice) {
  String next() {
    List<Named> joined = new ArrayList<>(List.of(new Named(dice.pick(tables), "a0")));
    StringBuilder from = new StringBuilder(" FROM " + first(joined.get(0)) + " a0");
    for (int i = dice.below(3); i > 0; i--) {
      Named next = new Named(dice.pick(tables), "a" + joined.size());
      from.append(dice.pick(" JOIN ", " LEFT JOIN ") + next.table().name() + " " + next.alias())
          .append(" ON " + equal(next, dice.pick(joined)))
          .append(dice.maybe(6, " AND " + equal(next, dice.pick(joined))))
          .append(dice.maybe(4, " AND " + test(dice.oneIn(4) ? dice.pick(joined) : next)));
      joined.add(next);
    }
    String rest = from + where(joined);
    if (dice.oneIn(8)) {
      return dice.oneIn(2) ? "SELECT COUNT(*)" + rest : "SELECT EXISTS (SELECT 1" + rest + ")";
    }
    if (dice.oneIn(5)) {
      String one = dice.pick(joined).alias();
      String shown =
          dice.pick("%1$s.id, %1$s.create_time", "%1$s.create_time, %1$s.id, %1$s.g")
              .formatted(one);
      return "SELECT "
          + dice.maybe(2, "DISTINCT ")
          + shown
          + rest
          + " ORDER BY 1"
          + dice.maybe(2, " DESC")
          + ", 2"
          + dice.maybe(2, " LIMIT 1, 4");
    }
    if (dice.oneIn(6)) {
      return "SELECT "
          + dice.pick("*", "COUNT(*)", "x.id + 1")
          + " FROM (SELECT a0.id"
          + rest
          + order(joined, true)
          + ") x";
    }
    if (dice.oneIn(6)) {
      String last = joined.get(joined.size() - 1).alias();
      return "SELECT a0.id, COUNT(%1$s.id), MAX(%1$s.create_time)".formatted(last)
          + rest
          + " GROUP BY a0.id ORDER BY a0.id"
          + dice.maybe(2, " DESC")
          + " LIMIT "
          + dice.below(9)
          + ", 5";
    }
    String items = dice.oneIn(6) ? "*" : String.join(", ", dice.some(3, () -> item(joined)));
    return "SELECT " + items + rest + (dice.oneIn(4) ? "" : order(joined, dice.oneIn(2)));
  }

  /** The table, or now and then a page of it. */
  private String first(Named table) {
    String name = table.table().name();
    if (!dice.oneIn(4)) {
      return name;
    }
    String columns =
        table.table().columns().stream().map(each -> "a0." + each.name()).collect(joining(", "));
    return "(SELECT "
        + dice.pick("*", columns)
        + " FROM "
        + name
        + " a0"
        + dice.maybe(3, " WHERE " + test(table))
        + order(List.of(table), true)
        + ")";
  }

  private String where(List<Named> joined) {
    List<String> tests = new ArrayList<>();
    if (dice.oneIn(2)) {
      tests.add(lookUp(dice.oneIn(3) ? dice.pick(joined) : joined.get(0)));
    }
    if (dice.oneIn(4)) {
      tests.add(test(dice.pick(joined)));
    }
    if (dice.oneIn(6)) {
      tests.add(joined.get(joined.size() - 1).alias() + dice.pick(".id", ".g") + " IS NULL");
    }
    if (joined.size() == 1 || dice.oneIn(5)) {
      tests.add(subquery(dice.pick(joined)));
    }
    return tests.isEmpty() ? "" : " WHERE " + String.join(" AND ", tests);
  }

  private String subquery(Named outer) {
    Named inner = new Named(dice.pick(tables), "s1");
    String from = " FROM " + inner.table().name() + " s1 WHERE ";
    String filter = dice.oneIn(2) ? lookUp(inner) : test(inner);
    return dice.oneIn(2)
        ? dice.maybe(2, "NOT ")
            + "EXISTS (SELECT 1"
            + from
            + equal(inner, outer)
            + dice.maybe(2, " AND " + filter)
            + ")"
        : outer.alias()
            + key()
            + dice.maybe(5, " NOT")
            + " IN (SELECT s1"
            + key()
            + from
            + filter
            + ")";
  }

  private String key() {
    return dice.pick(".id", ".id", ".g");
  }

  private String equal(Named one, Named other) {
    return dice.oneIn(5)
        ? one.alias() + ".k = " + other.alias() + ".k"
        : one.alias() + key() + " = " + other.alias() + key();
  }

  private String lookUp(Named table) {
    List<String> ids = dice.some(12, () -> Integer.toString(dice.below(Table.IDS)));
    return table.alias()
        + (dice.oneIn(3) ? ".id = " + ids.get(0) : ".id IN (" + String.join(", ", ids) + ")");
  }

  /** Its names stay unambiguous beside other tables. */
  private String test(Named table) {
    return "(" + new Expressions(tables, List.of(table, table), dice).condition(1, false) + ")";
  }

  private String item(List<Named> joined) {
    Named table = dice.pick(joined);
    return dice.oneIn(9)
        ? "7"
        : table.alias() + "." + (dice.oneIn(4) ? "*" : dice.pick(table.table().columns()).name());
  }

  private String order(List<Named> joined, boolean limited) {
    List<String> terms = new ArrayList<>();
    if (dice.oneIn(2)) {
      terms.add(
          dice.pick(joined).alias() + dice.pick(".create_time", ".id") + dice.maybe(2, " DESC"));
    }
    joined.forEach(each -> terms.add(each.alias() + ".id" + dice.maybe(3, " DESC")));
    return " ORDER BY "
        + String.join(", ", terms)
        + (limited ? " LIMIT " + dice.maybe(2, dice.below(20) + ", ") + (1 + dice.below(9)) : "");
  }
}
