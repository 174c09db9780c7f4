package io.quire.pager;

import io.quire.router.exec.Scan;
import io.quire.router.schema.Column;
import io.quire.router.sql.ColumnName;
import io.quire.router.sql.Condition;
import io.quire.router.sql.Condition.Comparison;
import io.quire.router.sql.Literal;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a query's filter means for paging. */
record Filter(Scan scan) {
  /** Joins conditions, of which any may be empty. */
  static String and(String... conditions) {
    return Stream.of(conditions)
        .filter(each -> !each.isEmpty())
        .collect(Collectors.joining(" AND "));
  }

  /** Whether every round finds the same rows. */
  boolean isSteady() {
    Tokens tokens = scan.select().tokens();
    int firstAfterItems = scan.select().items().get(scan.select().items().size() - 1).whole().to();
    return !tokens.any(i -> i >= firstAfterItems && Words.VOLATILE.contains(tokens.function(i)));
  }

  /** The columns that it sets equal to one constant. Only speed may depend on this. */
  List<Column> fixedColumns() {
    List<Column> fixed = new ArrayList<>();
    for (Condition part : conjuncts()) {
      if (part instanceof Condition.Test test
          && (test.comparison() == Comparison.IS_NULL
              || (test.comparison() == Comparison.IN && test.values().size() == 1))) {
        Column column = column(test.column());
        if (column != null) {
          fixed.add(column);
        }
      }
    }
    return fixed;
  }

  /**
   * Its row constructors, spelled out so that an index can be entered at them: for {@code (a, b) >
   * (x, y)} MySQL reads one from its start. Empty if there are none.
   */
  String rangeSql() {
    return and(
        conjuncts().stream()
            .filter(part -> part instanceof Condition.Row row && canSpell(row))
            .map(row -> sql(((Condition.Row) row).spelledOut()))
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

  /** Outside a row MySQL converts some constants, and a second warning would be one too many. */
  private boolean meansTheSameAlone(Column column, Literal value) {
    String text = value.text();
    boolean quoted = value.kind() == Literal.Kind.STRING || value.kind() == Literal.Kind.TEMPORAL;
    return switch (column.kind()) {
      case INTEGER, DECIMAL ->
          value.kind() == Literal.Kind.NUMBER
              ? text.matches("-?\\d{1,30}(\\.\\d{1,30})?")
              : value.kind() == Literal.Kind.STRING && text.matches("-?\\d{1,15}");
      case DATE, DATETIME, TIMESTAMP ->
          quoted
              && text.matches(
                  "\\d{4}-(0\\d|1[0-2])-\\d\\d([ T]([01]\\d|2[0-3])(:[0-5]\\d){2}(\\.\\d{1,6})?)?")
              && KeyConditions.isRealDate(text);
      case TEXT, BYTES ->
          (value.kind() == Literal.Kind.STRING || value.kind() == Literal.Kind.HEX)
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
