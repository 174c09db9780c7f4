package io.quire.router.view;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ViewDefinition;
import io.quire.router.catalog.Catalog;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A view that gives one row for each that its FROM and WHERE leave, and what its parts become when
 * they move into the statement that uses it. A view of one table gives that table its own alias.
 */
final class ViewColumns {
  /**
   * One column of the view.
   *
   * @param sql what computes it
   * @param source the table's column, if it is no more than that
   */
  record Definition(String name, String sql, @Nullable String source, boolean constant) {
    String labelled(String label) {
      return label.equals(source) ? sql : sql + " AS " + SqlBuilder.quoted(label);
    }
  }

  private final QueryBlock block;
  private final String alias;
  private final List<Definition> all = new ArrayList<>();

  private ViewColumns(ViewDefinition view, QueryBlock block, String alias) {
    this.block = block;
    this.alias = alias;
    for (SelectItem item : block.items()) {
      ColumnName source = item.expression().column();
      String sql = moved(item.expression().span());
      all.add(
          new Definition(
              view.columnList().isEmpty() ? item.label() : view.columnList().get(all.size()),
              source == null ? "(" + sql + ")" : sql,
              source == null ? null : source.name(),
              item.expression().qualifiers().isEmpty()));
    }
  }

  /** Null for any other view. */
  static @Nullable ViewColumns of(ViewDefinition view, Tokens query, String alias) {
    QueryBlock block = query.queries().rootBlock();
    if (block == null
        || !block.options().isEmpty()
        || block.from().tables().isEmpty()
        || !block.hasOnly(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE, QueryBlock.Clause.ORDER)
        || block.from().tables().stream().anyMatch(table -> table.name() == null)
        || query.facts().hasSubquery()
        || block.expressions().isVolatile()
        || block.expressions().hasWindowFunction()
        || !block.expressions().aggregates().isEmpty()
        || (view.materialized() && block.expressions().hasQuotient())) {
      return null;
    }
    return new ViewColumns(view, block, alias);
  }

  List<Definition> all() {
    return all;
  }

  @Nullable Definition find(ColumnName name) {
    return name.belongsTo(alias)
        ? all.stream()
            .filter(each -> each.name.equalsIgnoreCase(name.name()))
            .findFirst()
            .orElse(null)
        : null;
  }

  /** Whether {@link Expression#columns} has each name in an expression that may be the view's. */
  boolean findsAllIn(Expression expression) {
    Set<Integer> ends = new HashSet<>();
    expression.columns().forEach(use -> ends.add(use.span().to()));
    expression.calls().forEach(call -> ends.add(call.nameSpan().to()));
    return expression.names().stream()
        .allMatch(use -> ends.contains(use.span().to()) || find(use.column()) == null);
  }

  /** The name of its first table. */
  String table() {
    return block.tokens().text(requireNonNull(block.from().tables().get(0).name()).span());
  }

  boolean isOfOneTable() {
    return block.from().tables().size() == 1;
  }

  /** Whether its tables may have a column of this name, which the view may hide. */
  boolean mayHide(String column, Catalog catalog) {
    return block.from().tables().stream()
        .map(table -> requireNonNull(table.name()).name())
        .anyMatch(table -> !catalog.isMapped(table) || catalog.table(table).schema().has(column));
  }

  String from() {
    From.Table first = block.from().tables().get(0);
    Tokens query = block.tokens();
    return isOfOneTable()
        ? table() + " AS " + SqlBuilder.quoted(alias) + " " + query.text(first.hints())
        : query.text(block.from().span());
  }

  /** Empty if it has none. */
  String where() {
    return moved(block.where().span());
  }

  /** Empty if it has none, and null if that could mean something else beside other labels. */
  @Nullable String orderBy() {
    Span order = block.orderBy().span();
    boolean movable =
        block.orderBy().terms().stream()
            .map(OrderBy.Term::expression)
            .allMatch(
                term ->
                    !term.columns().isEmpty()
                        && term.columns().stream().allMatch(use -> use.column().table() != null));
    return movable ? moved(order) : null;
  }

  private String moved(Span span) {
    if (span.isEmpty()) {
      return "";
    }
    Tokens query = block.tokens();
    Map<Span, String> qualifiers = new HashMap<>();
    if (isOfOneTable()) {
      Expression part = new Expression(query, span);
      for (Expression.Use use : part.columns()) {
        if (use.column().table() != null) {
          qualifiers.put(
              use.span(), SqlBuilder.quoted(alias) + "." + SqlBuilder.quoted(use.column().name()));
        }
      }
    }
    return new String(
        new SqlBuilder(query).add(span, qualifiers).build(), query.dialect().charset());
  }
}
