package io.quire.router.view;

import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.QueryBlock.Clause;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.WriteStatement;
import io.quire.router.catalog.Catalog;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Merges a view into the SELECT that reads it, so that pruning, counters and deep pages apply.
 *
 * <pre>
 * v: SELECT t.a AS x FROM t WHERE t.b = 1
 * SELECT x FROM v WHERE x > 2   ->   SELECT v.a AS x FROM t AS v WHERE (v.b = 1) AND (v.a > 2)
 * </pre>
 *
 * It gives up wherever a name could come to mean something else.
 */
final class ViewMerge {
  private static final int LONGEST_LABEL = 64;

  private final QueryBlock block;
  private final From.Table table;
  private final ViewColumns view;
  private final Catalog catalog;
  private final Tokens text;
  private final boolean alone;
  private final boolean groups;
  private final Map<Span, String> replacements = new HashMap<>();

  /** One column of the result, and the view's column if it is no more than that. */
  private record Output(String label, ViewColumns.@Nullable Definition column) {}

  private final List<Output> outputs = new ArrayList<>();

  /** Whether the select list has another table's star. */
  private boolean hasUnknownLabels;

  private ViewMerge(ViewReference reference, ViewColumns view, Catalog catalog) {
    this.block = reference.block();
    this.table = reference.table();
    this.view = view;
    this.catalog = catalog;
    this.text = block.tokens();
    this.alone = block.from().tables().size() == 1;
    this.groups = block.has(Clause.GROUP) || !block.expressions().aggregates().isEmpty();
  }

  /** The whole statement, or null. */
  static @Nullable Tokens of(ViewReference reference, Catalog catalog) {
    ViewColumns view =
        ViewColumns.of(reference.view(), reference.query(), reference.table().alias());
    if (view == null
        || reference.shieldsWrite()
        || (reference.view().materialized() && reference.block().has(Clause.LOCK))) {
      return null;
    }
    ViewMerge merge = new ViewMerge(reference, view, catalog);
    return merge.isPossible() && merge.selectList() && merge.clauses() && merge.order()
        ? merge.result()
        : null;
  }

  private boolean isPossible() {
    From from = block.from();
    Expression afterSelect = new Expression(text, block.span().after(block.start()));
    return !afterSelect.hasQuery()
        && !afterSelect.hasWindowFunction()
        && !afterSelect.usesDefault()
        && !block.has(Clause.WINDOW)
        && !block.isSortedFromOutside()
        && table.hints().isEmpty()
        && !table.outer()
        && !from.natural()
        && !mayBeNamedByUpsert()
        && from.tables().stream().allMatch(each -> each.name() != null && each.using().isEmpty())
        && (view.isOfOneTable()
            || (alone && block.locks().stream().allMatch(lock -> lock.tables().isEmpty())));
  }

  /** ON DUPLICATE KEY UPDATE sees the tables of its query, and would find other columns there. */
  private boolean mayBeNamedByUpsert() {
    if (!(Statement.parse(text) instanceof WriteStatement write
        && write.body() instanceof Insert insert)) {
      return false;
    }
    QueryBlock source = text.queries().onlyOuterBlock(insert.query());
    return source != null
        && source.span().equals(block.span())
        && insert.onDuplicate().stream().map(Assignment::value).anyMatch(this::mayNameColumn);
  }

  private boolean mayNameColumn(Expression value) {
    List<Call> ofNewRow =
        value.calls().stream().filter(call -> call.name().equals("VALUES")).toList();
    return value.names().stream()
        .filter(use -> ofNewRow.stream().noneMatch(call -> call.span().contains(use.span())))
        .map(Expression.Use::column)
        .anyMatch(name -> view.find(name) != null || view.mayHide(name.name(), catalog));
  }

  private boolean selectList() {
    for (SelectItem item : block.items()) {
      if (item.isStar()) {
        if (!star(item)) {
          return false;
        }
        continue;
      }
      ColumnName name = item.expression().column();
      ViewColumns.Definition whole = name == null ? null : view.find(name);
      outputs.add(new Output(item.label(), whole));
      int before = replacements.size();
      if (whole != null) {
        replacements.put(item.whole(), " " + whole.labelled(item.label()));
        if (groups && whole.constant()) {
          return false;
        }
      } else if (!columns(item.expression(), Place.RESULT)) {
        return false;
      } else if (item.alias() == null && replacements.size() > before) {
        String label = item.label();
        replacements.put(
            item.whole().end(),
            " AS "
                + SqlBuilder.quoted(label.substring(0, Math.min(label.length(), LONGEST_LABEL))));
      }
    }
    return true;
  }

  private boolean star(SelectItem item) {
    List<String> parts = new ArrayList<>();
    for (From.Table each : block.from().tables()) {
      if (item.starTable() != null && !each.alias().equals(item.starTable())) {
        continue;
      }
      if (!each.equals(table)) {
        parts.add(SqlBuilder.quoted(each.alias()) + ".*");
        hasUnknownLabels = true;
        continue;
      }
      for (ViewColumns.Definition column : view.all()) {
        parts.add(column.labelled(column.name()));
        outputs.add(new Output(column.name(), column));
      }
    }
    replacements.put(item.whole(), " " + String.join(", ", parts) + " ");
    return !parts.isEmpty()
        && !(groups && view.all().stream().anyMatch(ViewColumns.Definition::constant));
  }

  private boolean clauses() {
    return block.from().operands().keySet().stream()
            .allMatch(on -> columns(new Expression(text, on), Place.ROW))
        && columns(block.where(), Place.ROW)
        && block.groupBy().stream().allMatch(term -> columns(term, Place.TERM))
        && columns(block.having(), Place.HAVING);
  }

  private boolean order() {
    for (OrderBy.Term term : block.orderBy().terms()) {
      ColumnName name = term.expression().column();
      boolean isLabel = name != null && name.table() == null && !labelled(name.name()).isEmpty();
      if (!isLabel && !columns(term.expression(), Place.TERM)) {
        return false;
      }
    }
    String order = view.orderBy();
    // MySQL sorts by the view's order only if the query does nothing but filter it.
    if (!alone
        || groups
        || block.isDistinct()
        || block.has(Clause.HAVING)
        || block.has(Clause.ORDER)
        || "".equals(order)) {
      return true;
    }
    replacements.put(block.span(Clause.FROM, Clause.WHERE).end(), " ORDER BY " + order + " ");
    return order != null && block.span().equals(text.all());
  }

  /** Where an expression stands, which decides what its names can mean. */
  private enum Place {
    ROW,
    RESULT,
    TERM,
    HAVING
  }

  private boolean columns(Expression expression, Place place) {
    return view.findsAllIn(expression)
        && expression.columns().stream().allMatch(use -> column(use, expression, place));
  }

  private boolean column(Expression.Use use, Expression expression, Place place) {
    ColumnName name = use.column();
    ViewColumns.Definition column = view.find(name);
    boolean seesLabels = name.table() == null && (place == Place.TERM || place == Place.HAVING);
    List<Output> labelled = seesLabels ? labelled(name.name()) : List.of();
    if (seesLabels && hasUnknownLabels) {
      return false;
    }
    if (column == null) {
      if (name.table() != null) {
        return !name.belongsTo(table.alias())
            && block.from().tables().stream().anyMatch(each -> name.belongsTo(each.alias()));
      }
      return (!alone || !labelled.isEmpty()) && !view.mayHide(name.name(), catalog);
    }
    // The name may be a label of something else, or stand in an ON that cannot see the view.
    if (labelled.stream().anyMatch(output -> !column.equals(output.column))
        || !block.from().seenFrom(use.span()).contains(table)) {
      return false;
    }
    if (column.source() == null
        && place != Place.ROW
        && !mayCompute(use, expression, place, column)) {
      return false;
    }
    replacements.put(use.span(), " " + column.sql() + " ");
    return true;
  }

  /** After grouping, MySQL knows an expression again only as a whole. A number is a position. */
  private boolean mayCompute(
      Expression.Use use, Expression expression, Place place, ViewColumns.Definition column) {
    if (expression.aggregates().stream().anyMatch(call -> call.span().contains(use.span()))) {
      return !column.constant();
    }
    boolean whole = expression.column() != null;
    return switch (place) {
      case HAVING -> false;
      case TERM ->
          !column.constant() && !block.rollsUp() && (whole || !(groups || block.isDistinct()));
      default -> !groups;
    };
  }

  private List<Output> labelled(String label) {
    return outputs.stream().filter(output -> output.label.equalsIgnoreCase(label)).toList();
  }

  private Tokens result() {
    replacements.put(table.named(), " " + view.from() + " ");
    String filter = view.where();
    Span where = block.where().span();
    if (!filter.isEmpty() && where.isEmpty()) {
      replacements.merge(
          block.from().span().end(), " WHERE " + filter + " ", (order, own) -> own + order);
    } else if (!filter.isEmpty()) {
      replacements.put(block.clause(Clause.WHERE).before(where), "WHERE (" + filter + ") AND (");
      replacements.merge(where.end(), ")", (order, bracket) -> bracket + order);
    }
    // The columns of the queries around it keep their labels.
    Substitution.keepingLabels(text, Map.of(block.start(), ""))
        .forEach(
            (span, label) -> {
              if (span.isEmpty()) {
                replacements.put(span, label);
              }
            });
    return Lexer.lex(new SqlBuilder(text).add(text.all(), replacements).build(), text.dialect());
  }
}
