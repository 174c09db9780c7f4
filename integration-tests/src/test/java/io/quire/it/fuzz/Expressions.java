package io.quire.it.fuzz;

import io.quire.it.fuzz.Type.Sort;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Values, conditions and aggregates over the tables of one FROM clause. */
record Expressions(List<Table> all, List<Named> tables, Dice dice) {
  /** A table under its alias. */
  record Named(Table table, String alias) {}

  /** An expression, and a type that tells what may be done with it. */
  record Value(String sql, Type type) {}

  Value column() {
    Named named = dice.pick(tables);
    return of(named, dice.pick(named.table.columns()));
  }

  Value column(Predicate<Type> wanted) {
    List<Value> fit =
        tables.stream()
            .flatMap(named -> named.table.columns().stream().map(column -> of(named, column)))
            .filter(value -> wanted.test(value.type))
            .toList();
    return dice.pick(fit);
  }

  private Value of(Named named, Table.Column column) {
    boolean unique =
        tables.stream()
                .filter(
                    other ->
                        other.table.columns().stream()
                            .anyMatch(each -> each.name().equals(column.name())))
                .count()
            == 1;
    boolean outermost = !named.alias.startsWith("s");
    return new Value(
        (unique && outermost && dice.oneIn(2) ? "" : named.alias + ".") + column.name(),
        column.type());
  }

  Value value() {
    Value column = column();
    String sql = column.sql;
    if (dice.oneIn(2)) {
      return column;
    }
    return switch (column.type.sort()) {
      case INTEGER ->
          new Value(
              dice.pick(
                  sql + " % 3",
                  "ABS(" + sql + " - 5)",
                  "-" + sql,
                  sql + " * 2 + 1",
                  "COALESCE(" + sql + ", 9)",
                  sql + " * 0.25",
                  "CASE WHEN " + sql + " > 2 AND " + sql + " < 20 THEN 1 ELSE 0 END"),
              Type.INT);
      case NUMBER ->
          new Value(dice.pick("SIGN(" + sql + ")", sql + " > 1", sql + " IS NULL"), Type.INT);
      case TEXT ->
          dice.oneIn(2)
              ? new Value(dice.pick("LENGTH(", "CHAR_LENGTH(", "CRC32(") + sql + ")", Type.INT)
              : new Value(
                  dice.pick(
                      "UPPER(" + sql + ")", "CONCAT(" + sql + ", '!')", "LEFT(" + sql + ", 1)"),
                  Type.FOLDED);
      case DATE ->
          dice.oneIn(2)
              ? new Value(
                  dice.pick(
                      "YEAR(" + sql + ")",
                      "EXTRACT(MONTH FROM " + sql + ")",
                      "TIMESTAMPDIFF(DAY, " + sql + ", '2024-03-01')"),
                  Type.INT)
              : new Value(dice.pick("DATE(" + sql + ")", sql + " + INTERVAL 1 DAY"), Type.DATE);
      case JSON -> new Value(sql + dice.pick("->'$.n'", "->>'$.s'"), column.type);
      case BYTES -> new Value("HEX(" + sql + ")", Type.FOLDED);
      case OTHER -> new Value(sql + " IS NOT NULL", Type.INT);
    };
  }

  Value value(Predicate<Type> wanted) {
    return Stream.generate(this::value)
        .filter(value -> wanted.test(value.type))
        .findFirst()
        .orElseThrow();
  }

  /** A value that every plan sorts and groups alike. MySQL does not order JSON objects. */
  Value sortable(boolean shown) {
    return Stream.generate(this::value)
        .filter(
            value ->
                (value.type.sort() != Sort.JSON || value.sql.contains("->"))
                    && (!shown || value.type.canonical()))
        .findFirst()
        .orElseThrow();
  }

  String where(boolean subqueries) {
    return dice.oneIn(3) ? "" : " WHERE " + condition(2, subqueries);
  }

  String condition(int depth, boolean subqueries) {
    int choice = dice.below(depth == 0 ? 1 : 8);
    return switch (choice) {
      case 1, 2 -> condition(depth - 1, subqueries) + " AND " + condition(depth - 1, subqueries);
      case 3 ->
          "(" + condition(depth - 1, subqueries) + " OR " + condition(depth - 1, subqueries) + ")";
      case 4 -> "NOT (" + condition(depth - 1, subqueries) + ")";
      case 5 -> subqueries ? subquery() : comparison();
      default -> comparison();
    };
  }

  private String comparison() {
    Value value = dice.oneIn(4) ? value(Type::isNumeric) : column();
    Supplier<String> constant = () -> dice.pick(value.type.values());
    String sql = value.sql.contains(" ") ? "(" + value.sql + ")" : value.sql;
    boolean ordered = value.type.sort() != Sort.OTHER && !value.type.sql().equals("FLOAT");
    return switch (value.type.sort() == Sort.JSON || value.type.sql().equals("FLOAT")
        ? 0
        : dice.below(ordered ? 8 : 4)) {
      case 0 -> sql + dice.pick(" IS NULL", " IS NOT NULL", " IS NOT NULL");
      case 1 -> sql + dice.pick(" = ", " <=> ") + constant.get();
      case 2 -> sql + " <> " + constant.get();
      case 3 ->
          sql + dice.maybe(4, " NOT") + " IN (" + String.join(", ", dice.some(4, constant)) + ")";
      case 4 ->
          sql + dice.maybe(4, " NOT") + " BETWEEN " + constant.get() + " AND " + constant.get();
      default -> sql + dice.pick(" < ", " <= ", " > ", " >= ") + constant.get();
    };
  }

  /** The tables of a subquery, whose aliases start with s. */
  Expressions inner() {
    return new Expressions(all, List.of(new Named(dice.pick(all), "s" + dice.below(1000))), dice);
  }

  String from() {
    return " FROM " + tables.get(0).table.name() + " " + tables.get(0).alias;
  }

  /** That a column of a subquery's table equals the same of one of these. */
  String correlation(Expressions inner) {
    String column = dice.pick("k", "k", "id");
    return inner.tables.get(0).alias
        + "."
        + column
        + " = "
        + dice.pick(tables).alias
        + "."
        + column;
  }

  private String subquery() {
    Expressions inner = inner();
    String column = dice.pick("k", "id");
    return switch (dice.below(3)) {
      case 0 ->
          dice.pick(tables).alias
              + "."
              + column
              + dice.maybe(3, " NOT")
              + " IN (SELECT "
              + inner.tables.get(0).alias
              + "."
              + column
              + inner.from()
              + inner.where(false)
              + ")";
      case 1 ->
          dice.maybe(3, "NOT ")
              + "EXISTS (SELECT "
              + dice.pick("1", "*")
              + inner.from()
              + " WHERE "
              + correlation(inner)
              + " AND "
              + inner.condition(1, false)
              + ")";
      default -> dice.pick(tables).alias + ".id" + dice.pick(" < ", " >= ") + scalar();
    };
  }

  /** A subquery that gives one number. */
  String scalar() {
    Expressions inner = inner();
    String id = inner.tables.get(0).alias + ".id";
    return "(SELECT "
        + dice.pick("COUNT(*)", "MAX(" + id + ")", "AVG(" + id + ")")
        + inner.from()
        + (dice.oneIn(2) ? " WHERE " + correlation(inner) : inner.where(false))
        + ")";
  }

  /** A subquery with an aggregate that belongs to the query around it. */
  String outerAggregate() {
    Expressions inner = inner();
    String id = inner.tables.get(0).alias + ".id";
    String own = dice.pick(tables).alias + ".id";
    String total = dice.pick("COUNT(*)", "SUM(1)", "MAX(" + own + ")", "COUNT(" + own + ")");
    return switch (dice.below(4)) {
      case 0 -> "(SELECT " + dice.pick("SUM(", "MIN(") + own + "))";
      case 1 -> "(SELECT MAX(" + id + ") + MAX(" + own + ")" + inner.from() + ")";
      case 2 -> "(SELECT " + id + inner.from() + " WHERE " + id + " + 0 = " + total + ")";
      default -> "(SELECT COUNT(*)" + inner.from() + " WHERE " + id + " + 0 < " + total + ")";
    };
  }

  /** A condition that raises a warning for some values, and that no index can answer. */
  String risky() {
    String number = column(type -> type.sort() == Sort.INTEGER).sql;
    String anything = column(type -> type.sort() == Sort.TEXT || type.sort() == Sort.INTEGER).sql;
    return dice.pick(
        "CONCAT(" + anything + ", '') = 7",
        "CAST(CONCAT(" + anything + ") AS SIGNED) = 7",
        "21 / (" + number + " - 13) = 3",
        "LN(" + number + " + 1) < 1",
        "DATE '9999-10-01' + INTERVAL " + number + " DAY < '9999-10-03'");
  }

  /** An aggregate that is a number. */
  String total() {
    String summed = value(Type::summable).sql;
    return switch (dice.below(9)) {
      case 0, 1 -> dice.pick("COUNT(*)", "COUNT(1)");
      case 2 -> "COUNT(" + value().sql + ")";
      case 3 ->
          "COUNT(DISTINCT " + String.join(", ", dice.some(2, () -> sortable(false).sql)) + ")";
      case 4, 5 -> "SUM(" + dice.maybe(5, "DISTINCT ") + summed + ")";
      case 6 -> "AVG(" + dice.maybe(5, "DISTINCT ") + summed + ")";
      case 7 ->
          dice.pick("MIN(", "MAX(")
              + value(type -> type.isNumeric() && !type.isZeroFilled()).sql
              + ")";
      default ->
          dice.pick("BIT_OR(", "BIT_XOR(", "BIT_AND(")
              + column(type -> type.sort() == Sort.INTEGER).sql
              + ")";
    };
  }

  String aggregate() {
    String small = column(type -> type.sort() == Sort.INTEGER).sql;
    return switch (dice.below(8)) {
      // According to its plan, MySQL gives a MAX of the JSON number 1.10 as 1.1, and of 0007 as 7.
      case 0, 1 ->
          dice.pick("MIN(", "MAX(")
              + value(type -> type.canonical() && type.sort() != Sort.JSON && !type.isZeroFilled())
                  .sql
              + ")";
      case 2 ->
          dice.pick(
                  "IFNULL(SUM(%s), 0)",
                  "SUM(%s) / COUNT(*)",
                  "ROUND(AVG(%s), 1)",
                  "MAX(%1$s) - MIN(%1$s)",
                  "COUNT(%s) + 1",
                  "AVG(%s) * 1000",
                  "FLOOR(AVG(%s))",
                  "GROUP_CONCAT(DISTINCT %1$s ORDER BY %1$s)")
              .formatted(small);
      default -> total();
    };
  }
}
