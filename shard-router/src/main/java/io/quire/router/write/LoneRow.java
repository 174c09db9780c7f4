package io.quire.router.write;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.schema.Column;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One row of a longer INSERT that is sent by itself. Outside strict mode, MySQL refuses NULL for a
 * NOT NULL column in a single row of VALUES, and only warns of it in several. It also only warns in
 * a query's rows, so such a row is sent as a query.
 *
 * @param columns the client's, and then any that the gateway fills in
 */
record LoneRow(Insert insert, ShardedTable table, List<String> columns, int row) {
  /** Whether it may store such a NULL, and means the same as a query. */
  boolean needsQuery() {
    List<Expression> values = insert.values(row);
    boolean mayStoreNull =
        IntStream.range(0, values.size()).anyMatch(i -> mayGiveNull(columns.get(i), values.get(i)))
            || insert.onDuplicate().stream()
                .anyMatch(each -> mayGiveNull(each.column().name(), each.value()));
    return mayStoreNull
        && insert.alias() == null
        && !values.stream().allMatch(Expression::isDefault)
        && values.stream()
            .allMatch(
                value ->
                    value.isDefault()
                        || (!value.usesDefault()
                            && value.names().stream()
                                .noneMatch(use -> table.schema().has(use.column().name()))));
  }

  private boolean mayGiveNull(String name, Expression value) {
    Column column = table.schema().column(name);
    Literal literal = value.literal();
    return column != null
        && !column.nullable()
        && !column.isAutoIncrement()
        && !value.isDefault()
        && (literal == null || literal.kind() == Literal.Kind.NULL);
  }

  /** Takes the constant that stands in for each column's value, if one does. */
  void addAsQuery(SqlBuilder sql, IntFunction<@Nullable String> constants) {
    List<Expression> values = insert.values(row);
    List<Integer> given =
        IntStream.range(0, columns.size())
            .filter(i -> constants.apply(i) != null || !values.get(i).isDefault())
            .boxed()
            .toList();
    sql.add(
        given.stream()
            .map(i -> SqlBuilder.quoted(columns.get(i)))
            .collect(joining(", ", " (", ")")));
    String separator = " SELECT ";
    for (int i : given) {
      String constant = constants.apply(i);
      sql.add(separator)
          .add(constant == null ? "" : constant)
          .add(constant == null ? values.get(i).span() : Span.EMPTY);
      separator = ", ";
    }
    sql.add(" FROM DUAL");
  }
}
