package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Aggregate;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.ColumnType;
import io.quire.router.copy.ValueCodec;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Splits aggregates into what each shard computes and how home puts that together. */
final class Partials {
  static final Set<String> FUNCTIONS = Set.of("COUNT", "SUM", "AVG", "MIN", "MAX");

  private static final int MOST_DECIMALS = 30;
  private static final int NOT_FIXED = 31;

  /** Several longer ones could make a row longer than MySQL allows. */
  private static final int LONGEST_EXTREME = 1024;

  private final Binder binder;
  private final QueryBlock block;
  private final Tokens tokens;
  private final Map<String, TempTable.Slot> slots = new LinkedHashMap<>();

  private final boolean outer;

  /** Takes whether an outer join in home may give NULLs in place of the partial results. */
  Partials(Binder binder, QueryBlock block, boolean outer) {
    this.outer = outer;
    this.binder = binder;
    this.block = block;
    this.tokens = binder.tokens();
  }

  List<TempTable.Slot> slots() {
    return List.copyOf(slots.values());
  }

  boolean areOnlyRowCounts() {
    return slots.keySet().equals(Set.of("COUNT(*)"));
  }

  /**
   * What stands for a call in home's statement, or null if it cannot be split.
   *
   * @param type of the call's SUM for SUM and AVG, and otherwise of the call
   */
  @Nullable String combined(Aggregate call, @Nullable ColumnType type) {
    if (call.isDistinct()) {
      return null;
    }
    String function = call.function();
    return switch (function) {
      case "COUNT" -> sumOfCounts(call);
      case "SUM", "AVG" -> total(call, function.equals("AVG"), requireNonNull(type));
      case "MIN", "MAX" -> extreme(function, call.argument(), requireNonNull(type));
      default -> null;
    };
  }

  String sumOfCounts(Aggregate call) {
    return " CAST(COALESCE(SUM(" + count(call) + "), 0) AS SIGNED) ";
  }

  private String count(Aggregate call) {
    Literal constant = call.argument().literal();
    boolean everyRow =
        call.operands().get(0).isStar()
            || (constant != null && constant.kind() != Literal.Kind.NULL);
    String count =
        slot(
            typed("bigint", ""),
            "%1$s",
            "COUNT",
            everyRow ? new Expression(tokens, Span.EMPTY) : call.argument());
    return outer && everyRow ? "COALESCE(" + count + ", 1)" : count;
  }

  private @Nullable String total(Aggregate call, boolean average, ColumnType type) {
    Expression argument = call.argument();
    boolean exact = type.code() == ColumnType.NEW_DECIMAL && type.decimals() < MOST_DECIMALS;
    if (exact && argument.hasDivision()) {
      // A quotient has more digits than its type shows, which only the end result may lose.
      return average
              || !isRoundedAtOnce()
              || block.items().stream()
                  .noneMatch(item -> item.expression().equals(call.expression()))
          ? null
          : " CAST(SUM(%s) AS DECIMAL(65, %d)) "
              .formatted(
                  slot(
                      typed("decimal", "(65, 30)"),
                      "CAST(%1$s AS DECIMAL(65, 30))",
                      "SUM",
                      argument),
                  type.decimals());
    }
    Column column = exact || type.code() == ColumnType.DOUBLE ? numeric(type) : null;
    if (column == null) {
      return null;
    }
    String sum = "SUM(" + slot(column, "%1$s", "SUM", argument) + ")";
    return average ? " (" + sum + " / SUM(" + count(call) + ")) " : " " + sum + " ";
  }

  /**
   * Whether the block's values go to the client or a derived table, which keep only those shown.
   */
  private boolean isRoundedAtOnce() {
    Span span = block.span();
    if (block.has(QueryBlock.Clause.HAVING) && !block.has(QueryBlock.Clause.GROUP)) {
      // It may read the sum by its alias, with all digits.
      return false;
    }
    return binder.isWholeStatement(block)
        || binder.commonTables().stream().anyMatch(table -> table.query().equals(span))
        || binder.blocks().stream()
            .flatMap(each -> each.from().tables().stream())
            .anyMatch(reference -> reference.body().equals(span));
  }

  private @Nullable String extreme(String function, Expression argument, ColumnType type) {
    Binder.Field field = binder.resolve(block, argument.column());

    Column column = field != null ? field.column() : argument.hasDivision() ? null : numeric(type);
    // MIN compares an ENUM by its text, which a column of that type would not keep apart from its
    // number.
    return column == null
            || column.kind() == TypeKind.ORDINAL
            || column.kind() == TypeKind.OTHER
            || (column.dataType().matches("var.*") && column.length() > LONGEST_EXTREME)
        ? null
        : " "
            + function
            + "("
            + slot(
                column,
                field == null ? "%1$s" : ValueCodec.pattern(column),
                function,
                argument,
                field == null ? null : column)
            + ") ";
  }

  /** A column that holds any value of a type unchanged, and behaves as that type. */
  private static @Nullable Column numeric(ColumnType type) {
    return switch (type.code()) {
      case ColumnType.LONGLONG -> typed("bigint", type.unsigned() ? " unsigned" : "");
      case ColumnType.NEW_DECIMAL ->
          type.decimals() < MOST_DECIMALS
              ? typed("decimal", "(65, " + type.decimals() + ")")
              : null;
      case ColumnType.DOUBLE -> type.decimals() >= NOT_FIXED ? typed("double", "") : null;
      default -> null;
    };
  }

  private static Column typed(String dataType, String more) {
    return new Column("", dataType, dataType + more, 0, 0, null, true, "");
  }

  /** The name of the column for a partial result. An empty argument stands for {@code *}. */
  private String slot(Column type, String pattern, String function, Expression argument) {
    return slot(type, pattern, function, argument, null);
  }

  private String slot(
      Column type, String pattern, String function, Expression argument, @Nullable Column origin) {
    Fragment call =
        new SqlBuilder(tokens)
            .add(function + (argument.isEmpty() ? "(*" : "("))
            .add(argument)
            .add(")")
            .fragment();
    String sql = pattern.formatted(call.bytes());
    String name = OwnNames.PREFIX + "_partial_" + slots.size();
    return slots
        .computeIfAbsent(
            sql,
            same -> new TempTable.Slot(TempTable.hidden(name, type), new Fragment(sql), origin))
        .column()
        .name();
  }
}
