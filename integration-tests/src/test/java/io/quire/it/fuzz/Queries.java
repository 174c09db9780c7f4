package io.quire.it.fuzz;

import static java.util.stream.Collectors.joining;

import io.quire.it.fuzz.Expressions.Named;
import io.quire.it.fuzz.Expressions.Value;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Queries that have only one right answer: each order is total, and each LIMIT has one. */
record Queries(List<Table> tables, Dice dice) {
  /** A FROM clause and what can be said of its rows. */
  record Source(String sql, Expressions in) {
    String ids(Dice dice) {
      return in.tables().stream()
          .map(named -> named.alias() + ".id" + dice.maybe(3, " DESC"))
          .collect(joining(", "));
    }
  }

  /** One query, or two that belong together. */
  List<String> next() {
    return switch (dice.below(30)) {
      case 0, 1, 2, 3, 4 -> List.of(rows(""));
      case 5, 6, 7, 8, 9, 10 -> List.of(groups(""));
      case 11 -> List.of(distinct());
      case 12 -> List.of(window());
      case 13, 14 -> List.of(combined());
      case 15, 16 -> List.of(derived());
      case 17 ->
          List.of(
              dice.oneIn(2) ? rows("SQL_CALC_FOUND_ROWS ") : groups("SQL_CALC_FOUND_ROWS "),
              "SELECT FOUND_ROWS()");
      case 18 -> parameter();
      case 19, 20 -> List.of(idiom());
      default -> List.of(new KeyQueries(tables, dice, this).next());
    };
  }

  Source source(int most) {
    List<Named> named = new ArrayList<>();
    StringBuilder sql = new StringBuilder(" FROM ");
    int count = dice.oneIn(2) ? 1 : 1 + dice.below(most);
    for (int i = 0; i < count; i++) {
      // The tables that can be joined inside a shard come more often.
      Table table =
          tables.get(
              dice.oneIn(2) ? dice.pick(List.of(0, 1, i == 0 ? 0 : 4)) : dice.below(tables.size()));
      boolean bare =
          dice.oneIn(2) && named.stream().noneMatch(each -> each.alias().equals(table.name()));
      Named next = new Named(table, bare ? table.name() : "a" + i);
      named.add(next);
      sql.append(
              i == 0
                  ? ""
                  : dice.pick(" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN "))
          .append(table.name())
          .append(bare ? "" : " " + next.alias());
      if (i > 0) {
        String other = named.get(dice.below(i)).alias();
        String column = dice.pick("k", "k", "id");
        Expressions in = new Expressions(tables, List.copyOf(named), dice);
        sql.append(
            count == 2 && dice.oneIn(5)
                ? " USING (" + column + ")"
                : " ON "
                    + next.alias()
                    + "."
                    + column
                    + " = "
                    + other
                    + "."
                    + column
                    + (i == count - 1 ? dice.maybe(3, " AND " + in.condition(1, false)) : ""));
      }
    }
    return new Source(sql.toString(), new Expressions(tables, named, dice));
  }

  private Source single() {
    return source(1);
  }

  String limit() {
    return switch (dice.below(5)) {
      case 0 -> "";
      case 1 -> " LIMIT " + dice.below(8);
      case 2 -> " LIMIT " + dice.below(9) + " OFFSET " + dice.below(50);
      default -> " LIMIT " + dice.below(20) + ", " + (1 + dice.below(9));
    };
  }

  private String direction() {
    return dice.pick("", "", " ASC", " DESC", " DESC");
  }

  private String rows(String option) {
    Source source = source(3);
    Expressions in = source.in;
    List<String> items = new ArrayList<>();
    List<String> order = new ArrayList<>();
    for (Value value : dice.some(2, () -> in.sortable(false))) {
      int way = dice.below(4);
      if (way < 2) {
        items.add(value.sql() + (way == 0 ? " AS o" + order.size() : ""));
      }
      order.add(
          (way == 0 ? "o" + order.size() : way == 1 ? Integer.toString(items.size()) : value.sql())
              + direction());
    }
    items.addAll(
        dice.some(
            3,
            () ->
                dice.oneIn(15)
                    ? in.scalar()
                    : dice.oneIn(6) ? dice.pick(in.tables()).alias() + ".*" : in.value().sql()));
    boolean star = dice.oneIn(5);
    String by = star ? in.sortable(false).sql() + direction() : String.join(", ", order);
    return "SELECT "
        + option
        + (star ? "*" : String.join(", ", items))
        + source.sql
        + in.where(true)
        + (dice.oneIn(8)
            ? ""
            : " ORDER BY "
                + by
                + ", "
                + source.ids(dice)
                + limit()
                + dice.maybe(30, " FOR UPDATE"));
  }

  private String groups(String option) {
    Source source = source(2);
    Expressions in = source.in;
    List<String> items = new ArrayList<>();
    List<String> keys = new ArrayList<>();
    List<String> order = new ArrayList<>();
    for (int i = dice.below(3); i > 0; i--) {
      Value key =
          dice.oneIn(3)
              ? new Value(in.tables().get(0).alias() + dice.pick(".k", ".g"), Type.FOLDED)
              : in.sortable(false);
      boolean shown = key.type().canonical();
      if (shown) {
        items.add(key.sql() + " AS y" + i);
      }
      keys.add(shown ? dice.pick(key.sql(), "y" + i, Integer.toString(items.size())) : key.sql());
      order.add((shown ? "y" + i : key.sql()) + direction());
    }
    items.addAll(dice.oneIn(4) ? List.of("COUNT(*)") : dice.some(3, in::aggregate));
    boolean named = dice.oneIn(2);
    String total = dice.oneIn(8) ? in.outerAggregate() : in.total();
    if (named) {
      items.add(total + " AS n");
    }
    String filter = in.where(dice.oneIn(3));
    if (!keys.isEmpty() && dice.oneIn(8)) {
      String key = in.column(type -> type.sort() == Type.Sort.INTEGER).sql();
      return "SELECT "
          + option
          + key
          + ", GROUPING("
          + key
          + "), "
          + total
          + source.sql
          + filter
          + " GROUP BY "
          + key
          + " WITH ROLLUP";
    }
    return "SELECT "
        + option
        + String.join(", ", items)
        + source.sql
        + filter
        + (keys.isEmpty() ? "" : " GROUP BY " + String.join(", ", keys))
        + dice.maybe(
            4, " HAVING " + (named ? "n" : total) + dice.pick(" > 1", " < 9", " IS NOT NULL"))
        + (keys.isEmpty() || dice.oneIn(3)
            ? ""
            : " ORDER BY "
                + dice.maybe(2, (named ? "n" : total) + direction() + ", ")
                + String.join(", ", order)
                + limit());
  }

  /** A comparison with a parameter, whose value comes in another collation than the column's. */
  private List<String> parameter() {
    Source source = single();
    Value column =
        source.in.column(type -> type.sort() == Type.Sort.TEXT || type.sort() == Type.Sort.INTEGER);
    String value = dice.pick("a", "A", "á", "ü", "y", "Å", "ß", "s", "a ", "7", "07", "beta");
    String collation =
        dice.pick("utf8mb4_bin", "utf8mb4_general_ci", "utf8mb4_swedish_ci", "latin1_german1_ci");
    String query =
        "SELECT "
            + dice.pick("id", "COUNT(*)")
            + source.sql
            + " WHERE "
            + column.sql()
            + dice.pick(" = ?", " = ?", " < ?", " <> ?", " IN (?, NULL)", " LIKE ?");
    return dice.oneIn(2)
        ? List.of(
            "SET @p = CONVERT('%s' USING %s) COLLATE %s"
                .formatted(value, collation.replaceFirst("_.*", ""), collation),
            "PREPARE q FROM '" + query + "'",
            "EXECUTE q USING @p")
        : List.of(
            "SET collation_connection = " + collation,
            query + Round.PARAMETER + value,
            "SET collation_connection = utf8mb4_0900_ai_ci");
  }

  private String distinct() {
    Source source = source(2);
    List<String> items = dice.some(2, () -> source.in.sortable(true).sql());
    return "SELECT DISTINCT "
        + String.join(", ", items)
        + source.sql
        + source.in.where(true)
        + dice.maybe(2, " ORDER BY 1" + direction() + (items.size() > 1 ? ", 2" : "") + limit());
  }

  private String window() {
    Source source = source(2);
    Expressions in = source.in;
    String partition = dice.maybe(2, "PARTITION BY " + in.sortable(false).sql());
    String function =
        dice.pick(
            "ROW_NUMBER()",
            "RANK()",
            "LAG(" + in.column(Type::isNumeric).sql() + ")",
            "SUM(" + in.value(Type::summable).sql() + ")",
            "COUNT(*)");
    return "SELECT "
        + in.value().sql()
        + ", "
        + function
        + " OVER ("
        + partition
        + " ORDER BY "
        + in.sortable(false).sql()
        + direction()
        + ", "
        + source.ids(dice)
        + ")"
        + source.sql
        + in.where(false)
        + dice.maybe(2, " ORDER BY " + source.ids(dice) + limit());
  }

  private String combined() {
    String operator = dice.pick(" UNION ALL ", " UNION ALL ", " UNION ", " EXCEPT ", " INTERSECT ");
    boolean brackets = dice.oneIn(3);
    String arms =
        Stream.generate(this::single)
            .limit(2L + dice.below(2))
            .map(
                source -> {
                  String query = "SELECT create_time, id" + source.sql + source.in.where(false);
                  return brackets
                      ? "(" + query + dice.maybe(2, " ORDER BY id" + limit()) + ")"
                      : query;
                })
            .collect(joining(operator));
    String direction = direction();
    return arms
        + (dice.oneIn(4) ? "" : " ORDER BY create_time" + direction + ", id" + direction + limit());
  }

  private String derived() {
    Source source = source(2);
    Expressions in = source.in;
    String alias = in.tables().get(0).alias();
    String inner =
        dice.oneIn(2)
            ? "SELECT "
                + alias
                + ".id, "
                + in.total()
                + " AS n"
                + source.sql
                + in.where(false)
                + " GROUP BY "
                + alias
                + ".id"
            : "SELECT "
                + alias
                + ".id, "
                + in.value(Type::summable).sql()
                + " AS n"
                + source.sql
                + in.where(false)
                + dice.maybe(2, " ORDER BY " + source.ids(dice) + limit());
    String other = dice.pick(tables).name();
    return switch (dice.below(5)) {
      case 0 ->
          "SELECT COUNT(*), MAX(n), MIN(id) FROM (" + inner + ") d" + dice.maybe(2, " WHERE n > 1");
      case 1 ->
          "SELECT d.*, z.create_time FROM ("
              + inner
              + ") d "
              + dice.pick("", "LEFT ", "RIGHT ")
              + "JOIN "
              + other
              + " z ON z.id = d.id";
      case 2 ->
          "WITH w AS ("
              + inner
              + ") SELECT x.id, y.n FROM w x "
              + dice.maybe(2, "LEFT ")
              + "JOIN w y ON y.id = x.id + 1";
      case 3 ->
          "WITH w AS ("
              + inner
              + "), v AS (SELECT id FROM w WHERE n > 0) SELECT id, (SELECT COUNT(*) FROM v) FROM w WHERE id NOT IN (SELECT id + 2 FROM v WHERE id > 0)";
      default ->
          "SELECT z.id, l.c FROM "
              + other
              + " z, LATERAL (SELECT COUNT(*) AS c FROM ("
              + inner
              + ") d WHERE d.id < z.id) l WHERE z.id < 9";
    };
  }

  private String idiom() {
    Source source = single();
    String name = source.in.tables().get(0).table().name();
    String direction = direction();
    String order = " ORDER BY create_time" + direction + ", id" + direction;
    String time = dice.pick(Type.DATETIME.values());
    String rest = source.sql + source.in.where(false);
    return switch (dice.below(5)) {
      case 0 ->
          "SELECT COUNT(*) FROM (SELECT "
              + dice.pick("*", "DISTINCT *", "DISTINCT create_time, id")
              + rest
              + order
              + dice.maybe(4, limit())
              + ") x";
      case 1 ->
          "SELECT z.* FROM "
              + name
              + " z JOIN (SELECT id"
              + rest
              + order
              + limit()
              + ") x USING (id)"
              + order;
      case 2 ->
          "SELECT * FROM "
              + name
              + " WHERE create_time > "
              + time
              + " OR id > "
              + dice.below(Table.IDS)
              + " AND create_time = "
              + time
              + order
              + limit();
      case 3 ->
          "SELECT COUNT(*) FROM t WHERE create_time"
              + dice.pick(" >= ", " < ")
              + time
              + dice.maybe(
                  2, " AND g = " + dice.pick(tables.get(0).columns().get(3).type().values()));
      default -> "SELECT *" + rest + order + limit();
    };
  }
}
