package io.quire.pager;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Condition.Comparison;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.engine.KeyConditions;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.math.BigInteger;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a query's filter means for paging. */
record Filter(Scan scan) {
  private static final String DATE = "[1-8]\\d{3}-(0\\d|1[0-2])-\\d\\d";
  private static final String TIME = "[ T]([01]\\d|2[0-3])(:[0-5]\\d){2}";
  private static final int LONGEST_TIME = "2024-01-31 23:59:59.999999".length();

  /** MySQL folds it away, so elsewhere the index is still used. */
  private static final String NEAR_A_CHANGE_OF_OFFSET =
      "UNIX_TIMESTAMP(%1$s + INTERVAL 3 HOUR) - UNIX_TIMESTAMP(%1$s - INTERVAL 3 HOUR) <> 21600";

  /** Joins conditions, of which any may be empty. */
  static String and(String... conditions) {
    return Stream.of(conditions)
        .filter(each -> !each.isEmpty())
        .collect(Collectors.joining(" AND "));
  }

  /** Whether every round finds the same rows. */
  boolean isSteady() {
    Select select = scan.select();
    Span afterItems =
        select.tokens().all().after(select.items().get(select.items().size() - 1).whole());
    return select.tokens().facts().callsIn(afterItems).stream().noneMatch(Call::isVolatile);
  }

  /**
   * Its row constructors, spelled out so that an index can be entered at them: for {@code (a, b) >
   * (x, y)} MySQL reads one from its start. Empty if there are none.
   */
  String rangeSql() {
    return and(
        conjuncts().stream()
            .filter(part -> part instanceof Condition.Row row && canSpell(row))
            .map(row -> spelled((Condition.Row) row))
            .toArray(String[]::new));
  }

  private boolean canSpell(Condition.Row row) {
    for (int i = 0; i < row.columns().size(); i++) {
      Column column = column(row.columns().get(i));
      if (column == null || !meansTheSameAlone(column, row.values().get(i))) {
        return false;
      }
    }
    return true;
  }

  /** An index takes a TIMESTAMP for one instant, where a row compares local times. */
  private String spelled(Condition.Row row) {
    StringJoiner alternatives = new StringJoiner(" OR ", "(", ")").add(sql(row.spelledOut()));
    for (int i = 0; i < row.columns().size(); i++) {
      if (requireNonNull(column(row.columns().get(i))).kind() == TypeKind.TIMESTAMP) {
        alternatives.add(NEAR_A_CHANGE_OF_OFFSET.formatted(written(row.values().get(i))));
      }
    }
    return alternatives.toString();
  }

  /** Outside a row MySQL rounds some constants, and a second warning would be one too many. */
  private boolean meansTheSameAlone(Column column, Literal value) {
    String text = value.text();
    boolean number = value.kind() == Literal.Kind.NUMBER;
    boolean string = value.kind() == Literal.Kind.STRING;
    String fraction = "(\\.\\d{0," + column.scale() + "}0*)?";
    return switch (column.kind()) {
      case INTEGER ->
          (number || string)
              && text.matches(
                  (column.isUnsigned() ? "" : "-?") + "\\d{1," + (string ? 15 : 19) + "}")
              && new BigInteger(text).bitLength() < Long.SIZE;
      case DECIMAL -> number && text.matches("-?\\d{1,30}" + fraction);
      case DATE, DATETIME, TIMESTAMP ->
          (string || value.kind() == Literal.Kind.TEMPORAL)
              && text.length() <= LONGEST_TIME
              && text.matches(
                  column.kind() == TypeKind.DATE ? DATE : DATE + "(" + TIME + fraction + ")?")
              && KeyConditions.isRealDate(text);
      case TEXT, BYTES ->
          (string || value.kind() == Literal.Kind.HEX)
              && !text.endsWith(" ")
              && written(value).indexOf(0xfffd) < 0;
      default -> false;
    };
  }

  private String sql(Condition condition) {
    if (condition instanceof Condition.Test test) {
      return "%s.%s %s %s"
          .formatted(
              SqlBuilder.quoted(scan.select().alias()),
              SqlBuilder.quoted(test.column().name()),
              test.comparison() == Comparison.IN ? "=" : test.comparison().sql(),
              written(test.values().get(0)));
    }
    return condition.parts().stream()
        .map(this::sql)
        .collect(
            Collectors.joining(condition instanceof Condition.Any ? " OR " : " AND ", "(", ")"));
  }

  private String written(Literal value) {
    return scan.select().tokens().text(value.span());
  }

  private List<Condition> conjuncts() {
    return scan.isFiltered() ? Condition.conjuncts(scan.condition()) : List.of();
  }

  private @Nullable Column column(ColumnName name) {
    return name.belongsTo(scan.select().alias()) ? scan.table().schema().column(name.name()) : null;
  }
}
