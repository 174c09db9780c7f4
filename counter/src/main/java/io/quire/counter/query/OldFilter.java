package io.quire.counter.query;

import static java.util.Objects.requireNonNull;

import io.quire.counter.store.CountBy;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Condition.Comparison;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Puts a filter's tests of {@code count_by} columns to the counters' combinations. MySQL compares
 * the client's own constants with each value, in the column's type and collation. Constants that it
 * would convert for a real column, or warn of, are not covered.
 */
record OldFilter(Scan scan) {
  private static final Pattern NUMBER = Pattern.compile("[-+]?\\d{1,20}(\\.\\d{1,10})?");

  /** Beside a string, integers may be compared as doubles, in which these are exact. */
  private static final Pattern SMALL = Pattern.compile("-?\\d{1,15}");

  /** MySQL takes numbers below 100 for years of this century or the last. */
  private static final Pattern YEAR = Pattern.compile("(19|20|21)\\d\\d");

  static @Nullable Column column(Scan scan, ColumnName name) {
    return name.belongsTo(scan.select().alias()) ? scan.table().schema().column(name.name()) : null;
  }

  /** Whether the query sees the column's values as triggers do, and not cast for a union. */
  static boolean isStored(Scan scan, Column column) {
    return scan.parts().stream().noneMatch(part -> part.casts().containsKey(column.name()));
  }

  static boolean isCounted(Scan scan, Column column) {
    return scan.table().countBy().contains(column)
        && column.kind() != TypeKind.OTHER
        && isStored(scan, column);
  }

  boolean covers(Condition condition) {
    if (!(condition instanceof Condition.Test test)) {
      return !condition.parts().isEmpty() && condition.parts().stream().allMatch(this::covers);
    }
    Column column = column(scan, test.column());
    if (column == null || !isCounted(scan, column)) {
      return false;
    }
    List<Literal> values = test.values();
    return switch (test.comparison()) {
      // There IS NULL may also find the zero date, or the row that was inserted last.
      case IS_NULL -> !column.kind().isDated() && !column.isAutoIncrement();
      case IN ->
          !values.isEmpty()
              && values.stream().allMatch(value -> comparesPlainly(column, value))
              && values.stream().map(Literal::kind).distinct().count() == 1;
      default ->
          column.kind() == TypeKind.INTEGER
              && values.stream().allMatch(value -> comparesPlainly(column, value))
              && values.stream().allMatch(value -> value.kind() == Literal.Kind.NUMBER);
    };
  }

  /** Whether the constant is compared as it stands, and alike with and without an index. */
  static boolean comparesPlainly(Column column, Literal value) {
    String text = value.text();
    boolean number = value.kind() == Literal.Kind.NUMBER && NUMBER.matcher(text).matches();
    boolean string = value.kind() == Literal.Kind.STRING;
    boolean whole = number && text.matches("\\d{1,15}");
    Collation collation = column.collation();
    return switch (column.kind()) {
      // In a list MySQL may round or wrap a constant that the column could not hold.
      case INTEGER ->
          ((number && text.matches("-?\\d{1,18}")) || (string && SMALL.matcher(text).matches()))
              && !(column.isUnsigned() && text.startsWith("-"));
      case DECIMAL -> number;
      case BYTES -> string || value.kind() == Literal.Kind.HEX;
      case DATE -> text.length() == "2024-01-31".length() && OldBound.before(value) != null;
      // An index on CHAR ignores trailing spaces even where the collation does not.
      case TEXT ->
          string
              && collation != null
              && !(column.dataType().equals("char")
                  && collation.padWeight().isEmpty()
                  && text.endsWith(" "));
      case ORDINAL ->
          switch (column.dataType()) {
            case "year" -> whole && YEAR.matcher(text).matches();
            // An index on ENUM takes digits for a position.
            case "enum" ->
                whole
                    || (string
                        && collation != null
                        && !text.endsWith(" ")
                        && !text.matches("[-+\\s]*\\d+"));
            default -> whole;
          };
      default -> false;
    };
  }

  /** Adds a condition that {@link #covers} has accepted. */
  SqlBuilder add(SqlBuilder sql, Condition condition) {
    if (condition instanceof Condition.Test test) {
      return add(sql, test, requireNonNull(column(scan, test.column())));
    }
    String connective = "(";
    for (Condition part : condition.parts()) {
      add(sql.add(connective), part);
      connective = condition instanceof Condition.Any ? " OR " : " AND ";
    }
    return sql.add(")");
  }

  private SqlBuilder add(SqlBuilder sql, Condition.Test test, Column column) {
    String field = CountBy.fieldSql(scan.table().countBy().indexOf(column));
    List<Literal> values = test.values();
    if (test.comparison() == Comparison.IS_NULL) {
      return sql.add(field + " IS NULL");
    }
    sql.add(typed(field, column, values.get(0)) + " " + test.comparison().sql() + " (");
    String separator = "";
    for (Literal value : values) {
      sql.add(separator);
      if (column.kind() == TypeKind.DATE) {
        sql.add(CountBy.constant(value.text()));
      } else {
        sql.add(value.span());
      }
      separator = test.comparison() == Comparison.BETWEEN ? ") AND (" : ", ";
    }
    return sql.add(")");
  }

  /** The field as a value that compares with such a constant as the column does. */
  private static String typed(String field, Column column, Literal constant) {
    boolean byText = column.collation() != null && constant.kind() == Literal.Kind.STRING;
    String part = column.dataType().equals("enum") ? CountBy.enumSql(field, byText) : field;
    if (byText) {
      Collation collation = requireNonNull(column.collation());
      return "CONVERT(UNHEX(%s) USING %s) COLLATE %s"
          .formatted(part, collation.characterSet(), SqlBuilder.quoted(collation.name()));
    }
    return switch (column.kind()) {
      case BYTES -> "CAST(UNHEX(" + part + ") AS BINARY)";
      case DATE -> part;
      default -> "CAST(" + part + " AS DECIMAL(65, " + column.scale() + "))";
    };
  }
}
