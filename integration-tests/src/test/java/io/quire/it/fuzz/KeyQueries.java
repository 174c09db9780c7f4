package io.quire.it.fuzz;

import io.quire.it.fuzz.Expressions.Named;
import java.util.List;

/**
 * Queries that hang on a shard key, which the planner sends to the shards whole or joins page by
 * page. Each choice is now and then one that rules this out, such as another column or a LIMIT.
 */
record KeyQueries(List<Table> tables, Dice dice, Queries queries) {
  String next() {
    Expressions in = table("a0", true);
    return switch (dice.below(15)) {
      case 0, 1, 2 -> filtered(in);
      case 3 -> selected(in);
      case 4 -> grouped(in);
      case 5 -> window(in);
      case 6, 7 -> derived(in);
      case 8 -> pinned(in);
      case 9, 10 -> joinedPage(in);
      case 11, 12, 13 -> new LookupQueries(tables, dice).next();
      default -> groupedJoin(in);
    };
  }

  /** Mostly one of the two tables that lie together. */
  private Expressions table(String alias, boolean colocated) {
    Table table = colocated && !dice.oneIn(5) ? tables.get(dice.below(2)) : dice.pick(tables);
    return new Expressions(tables, List.of(new Named(table, alias)), dice);
  }

  private static String alias(Expressions in) {
    return in.tables().get(0).alias();
  }

  private String key() {
    return dice.oneIn(6) ? "id" : "k";
  }

  private String constant() {
    return dice.pick(tables.get(0).columns().get(1).type().values());
  }

  /** A condition whose names stay unambiguous beside other tables. */
  private String test(Expressions in) {
    Named named = in.tables().get(0);
    return new Expressions(tables, List.of(named, named), dice).condition(1, false);
  }

  private String andTest(Expressions in) {
    return dice.maybe(2, " AND " + test(in));
  }

  private String page(String alias) {
    String direction = dice.maybe(2, " DESC");
    return " ORDER BY "
        + dice.maybe(2, alias + ".create_time" + direction + ", ")
        + alias
        + ".id"
        + direction;
  }

  /** A condition with a subquery, which may have another. */
  String subquery(String outer, int depth) {
    Expressions inner = table("s" + depth, true);
    String own = alias(inner);
    String column = key();
    String more =
        andTest(inner)
            + (depth < 2
                ? dice.maybe(4, " AND " + subquery(dice.pick(own, outer), depth + 1))
                : "");
    String equal = own + "." + column + (dice.oneIn(10) ? " <=> " : " = ") + outer + "." + column;
    String correlated =
        inner.from() + " WHERE " + equal + (dice.oneIn(10) ? " OR " + own + ".id = 3" : more);
    String in = dice.maybe(3, " NOT") + " IN (SELECT " + own + "." + column;
    String rest = inner.from() + " WHERE " + own + ".id < " + dice.below(Table.IDS) + more;
    return switch (dice.below(8)) {
      case 0, 1, 2 ->
          dice.maybe(2, "NOT ") + "EXISTS (SELECT 1" + correlated + dice.maybe(5, " LIMIT 1") + ")";
      case 3 -> outer + "." + column + in + rest + ")";
      case 4 ->
          outer
              + "."
              + column
              + in
              + rest
              + dice.pick(" GROUP BY %s.%s HAVING COUNT(*) > 1)", " GROUP BY %s.%s)")
                  .formatted(own, column);
      case 5 ->
          "(%1$s.%2$s, %1$s.id)".formatted(outer, column) + in + ", " + own + ".id" + rest + ")";
      case 6 ->
          "("
              + outer
              + "."
              + column
              + in
              + rest
              + "))"
              + dice.pick(" IS NULL", " = 0", " IS NOT TRUE");
      default ->
          outer
              + ".id"
              + dice.pick(" = ", " < ")
              + "(SELECT MAX("
              + own
              + ".id)"
              + correlated
              + ")";
    };
  }

  private String filtered(Expressions in) {
    String rest =
        in.from()
            + " WHERE "
            + dice.maybe(4, "a0.k = " + constant() + " AND ")
            + subquery("a0", 0)
            + dice.maybe(6, " OR a0.id < 9")
            + andTest(in);
    return switch (dice.below(6)) {
      case 0 -> "SELECT COUNT(*)" + rest;
      case 1 -> "SELECT " + in.aggregate() + rest;
      case 2 -> "SELECT a0.id % 3, " + in.total() + rest + " GROUP BY 1";
      case 3 -> "SELECT a0.id" + rest + " ORDER BY a0.id % 7, a0.id" + queries.limit();
      default -> "SELECT *" + rest + page("a0") + queries.limit() + dice.maybe(20, " FOR UPDATE");
    };
  }

  private String selected(Expressions in) {
    Expressions inner = table("s9", true);
    String rest = inner.from() + " WHERE " + "s9.%1$s = a0.%1$s".formatted(key()) + andTest(inner);
    String newest = rest + " ORDER BY s9.id DESC LIMIT " + dice.pick("1", "1, 1");
    String end = in.where(false) + page("a0") + queries.limit();
    return switch (dice.below(5)) {
      case 0 -> "SELECT a0.id, " + subquery("a0", 0) + in.from() + end;
      case 1 -> "SELECT a0.*, (SELECT s9.id" + newest + ")" + in.from() + end;
      // Under a LIMIT, MySQL 8.4 may take it that an inner join to one such row keeps every row.
      case 2 ->
          "SELECT a0.id, l.*"
              + in.from()
              + (end.contains(" LIMIT ") ? " LEFT" : dice.maybe(2, " LEFT"))
              + " JOIN LATERAL (SELECT s9.id AS other"
              + newest
              + ") l ON TRUE"
              + end;
      default ->
          "SELECT a0.id, (SELECT "
              + dice.pick("COUNT(*)", "MIN(s9.id)")
              + rest
              + ")"
              + dice.maybe(2, " AS n")
              + in.from()
              + end;
    };
  }

  private String grouped(Expressions in) {
    String rest = in.from() + in.where(false);
    String column = "a0." + key();
    // Which of some equal texts a group shows is MySQL's free choice.
    String shown = tables.get(0).columns().get(1).type().canonical() ? column : "0";
    String order = dice.maybe(2, " ORDER BY " + column + dice.maybe(2, " DESC") + queries.limit());
    return switch (dice.below(5)) {
      case 0 ->
          "SELECT COUNT(DISTINCT "
              + column
              + dice.maybe(3, ", a0.g")
              + ")"
              + dice.maybe(2, ", " + in.total())
              + rest;
      case 1 -> "SELECT a0.id % 3, COUNT(DISTINCT " + column + ")" + rest + " GROUP BY 1";
      case 2 -> "SELECT DISTINCT " + shown + rest + order;
      default ->
          "SELECT "
              + shown
              + " AS y, "
              + in.aggregate()
              + rest
              + " GROUP BY "
              + column
              + dice.maybe(3, " HAVING COUNT(*) > 1")
              + order;
    };
  }

  private String ranked() {
    return dice.pick("ROW_NUMBER()", "SUM(a0.id)", "LAG(a0.id)")
        + " OVER ("
        + dice.pick(
            "PARTITION BY a0.k",
            "PARTITION BY a0.k",
            "PARTITION BY a0.g, a0.k",
            "PARTITION BY a0.g",
            "")
        + page("a0")
        + ")";
  }

  private String window(Expressions in) {
    boolean named = dice.oneIn(3);
    return "SELECT a0.id, "
        + (named
            ? "COUNT(*) OVER w, RANK() OVER (w ORDER BY a0.id)"
            : ranked() + dice.maybe(4, ", " + ranked()))
        + in.from()
        + in.where(false)
        + (named ? " WINDOW w AS (PARTITION BY a0." + key() + ")" : "")
        + dice.maybe(2, page("a0") + queries.limit());
  }

  /** A query of the columns k, id and n. */
  private String body(Expressions in) {
    String rest = in.from() + in.where(false);
    return switch (dice.below(5)) {
      case 0 -> "SELECT a0.k, a0.id, " + ranked() + " AS n" + rest;
      case 1 -> "SELECT a0.k, MIN(a0.id) AS id, COUNT(*) AS n" + rest + " GROUP BY a0.k";
      case 2 ->
          "SELECT a0.k, a0.id, 1 AS n"
              + rest
              + dice.pick(" UNION ALL ", " UNION ", " EXCEPT ")
              + "SELECT a0.k, a0.id, 1"
              + table("a0", true).from();
      case 3 ->
          "SELECT a0.k, a0.id, a0.id % 3 AS n" + rest + dice.maybe(2, page("a0") + queries.limit());
      default -> "SELECT a0.k, a0.id, 2 AS n" + in.from() + " WHERE " + subquery("a0", 0);
    };
  }

  private String derived(Expressions in) {
    boolean common = dice.oneIn(3);
    String body = "(" + body(in) + ")";
    String start = common ? "WITH w AS " + body + " SELECT " : "SELECT ";
    String derived = (common ? "w" : body) + " d";
    String filter = dice.pick("", " WHERE d.n = 1", " WHERE d.n > 1", " WHERE d.k = " + constant());
    String other = table("z", true).tables().get(0).table().name() + " z";
    String join = dice.pick(" JOIN ", " LEFT JOIN ");
    return start
        + switch (dice.below(6)) {
          case 0 ->
              dice.pick("COUNT(*)", "COUNT(DISTINCT d.k)", "MAX(d.n), SUM(d.id)")
                  + " FROM "
                  + derived
                  + filter;
          case 1 ->
              "d.id, d.n FROM "
                  + derived
                  + filter
                  + dice.maybe(2, " ORDER BY d.id, d.n" + queries.limit());
          case 2 -> "d.id FROM " + derived + filter + " ORDER BY d.id" + queries.limit();
          case 3 -> "d.id, z.id FROM " + derived + join + other + " ON z.k = d.k" + filter;
          case 4 ->
              "z.id FROM "
                  + other
                  + " WHERE z.k"
                  + dice.maybe(3, " NOT")
                  + " IN (SELECT d.k FROM "
                  + derived
                  + filter
                  + ")";
          default -> "z.id, d.n FROM " + other + join + derived + " ON d.k = z.k" + filter;
        };
  }

  /** Tables that only constants bring to one server. */
  private String pinned(Expressions in) {
    String value = constant();
    Expressions other = table("a1", false);
    String first = in.from() + " WHERE a0.k = " + value;
    String second = other.from() + " WHERE a1.k = " + (dice.oneIn(3) ? constant() : value);
    return switch (dice.below(4)) {
      case 0 ->
          "SELECT a0.id"
              + first
              + dice.pick(" UNION ", " UNION ALL ")
              + "SELECT a1.id"
              + second
              + " ORDER BY 1";
      case 1 -> "SELECT (SELECT COUNT(*)" + first + "), (SELECT MAX(a1.id)" + second + ")";
      case 2 ->
          "SELECT a0.id"
              + first
              + " AND a0.id"
              + dice.maybe(2, " NOT")
              + " IN (SELECT a1.id + 1"
              + second
              + ")"
              + dice.maybe(6, " FOR UPDATE");
      default ->
          "SELECT a0.id, a1.id"
              + in.from()
              + dice.pick(" JOIN ", " LEFT JOIN ", " RIGHT JOIN ")
              + other.tables().get(0).table().name()
              + " a1 ON a1.%1$s = a0.%1$s".formatted(key())
              + dice.pick(" AND ", " WHERE ")
              + dice.pick("a0", "a1")
              + ".k = "
              + value;
    };
  }

  /** A join that mostly finds one partner, by its primary key, in a table that lies elsewhere. */
  private String join(Expressions other, String to) {
    String alias = alias(other);
    return dice.pick(" JOIN ", " JOIN ", " LEFT JOIN ")
        + other.tables().get(0).table().name()
        + " "
        + alias
        + dice.pick(
                " ON %s.id = %s.id",
                " ON %s.id = %s.g", " ON %s.id = %s.g", " ON %s.k = %s.k", " ON %s.g = %s.g")
            .formatted(alias, to)
        + dice.maybe(4, " AND " + test(other));
  }

  private Expressions elsewhere(String alias) {
    return new Expressions(
        tables, List.of(new Named(tables.get(dice.pick(List.of(5, 5, 2, 2, 3, 1))), alias)), dice);
  }

  private String joinedPage(Expressions in) {
    Expressions other = elsewhere("a1");
    String limit = " LIMIT " + dice.maybe(2, dice.below(30) + ", ") + (1 + dice.below(9));
    if (dice.oneIn(3)) {
      return "SELECT a0.*"
          + in.from()
          + " WHERE "
          + dice.maybe(3, "NOT ")
          + "EXISTS (SELECT 1"
          + other.from()
          + dice.pick(" WHERE a1.id = a0.id", " WHERE a1.id = a0.g", " WHERE a1.k = a0.k")
          + andTest(other)
          + ")"
          + andTest(in)
          + page("a0")
          + limit;
    }
    boolean third = dice.oneIn(4);
    return "SELECT "
        + dice.pick("*", "a0.*, a1.id", "a0.id, a1.create_time", "a1.*, a0.id + 1")
        + in.from()
        + join(other, "a0")
        + (third ? join(elsewhere("a2"), dice.pick("a0", "a1")) : "")
        + dice.maybe(2, " WHERE " + test(dice.oneIn(2) ? in : other))
        + page("a0")
        + ", a1.id"
        + (third ? ", a2.id" : "")
        + limit;
  }

  private String groupedJoin(Expressions in) {
    Expressions other = elsewhere("a1");
    Expressions both =
        new Expressions(tables, List.of(in.tables().get(0), other.tables().get(0)), dice);
    Named own = in.tables().get(0);
    Expressions summed = dice.oneIn(4) ? both : new Expressions(tables, List.of(own, own), dice);
    boolean grouped = !dice.oneIn(4);
    return "SELECT "
        + (grouped
            ? dice.pick("a1.id", "a1.id % 4", "a1.create_time", "a0.id % 2") + " AS y, "
            : "")
        + String.join(", ", dice.some(2, summed::total))
        + in.from()
        + join(other, "a0")
        + both.where(false)
        + (grouped ? " GROUP BY y" + dice.maybe(2, " ORDER BY y" + queries.limit()) : "");
  }
}
