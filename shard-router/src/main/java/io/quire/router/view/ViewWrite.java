package io.quire.router.view;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ViewDefinition;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.WriteStatement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Turns a write through a view of one table into a write of that table. Home has accepted it, so
 * the view and the columns that it sets are updatable.
 *
 * <pre>
 * v: SELECT t.a AS x FROM t WHERE t.b = 1
 * UPDATE v SET x = x + 1   ->   UPDATE t AS v SET a = v.a + 1 WHERE v.b = 1
 * </pre>
 */
final class ViewWrite {

  private final ViewDefinition view;
  private final ViewColumns columns;

  private ViewWrite(ViewDefinition view, ViewColumns columns) {
    this.view = view;
    this.columns = columns;
  }

  /** Null unless the name is that of the one table that the statement writes. */
  static @Nullable Tokens of(Tokens text, TableName name, ViewDefinition view, Tokens query) {
    if (!(Statement.parse(text) instanceof WriteStatement write)) {
      return null;
    }
    Modification body = write.body();
    if (!(body instanceof Insert || body.isSingleTable()) || !body.table().equals(name)) {
      return null;
    }
    ViewColumns columns =
        ViewColumns.of(view, query, body instanceof Dml dml ? dml.alias() : name.name());
    if (columns == null || !columns.isOfOneTable() || view.checked()) {
      throw refusal(view);
    }
    ViewWrite rewrite = new ViewWrite(view, columns);
    SqlBuilder sql = new SqlBuilder(text).addAllBefore(name.span().from()).add(" ");
    if (body instanceof Insert insert) {
      rewrite.insert(insert, sql);
    } else {
      rewrite.change((Dml) body, sql);
    }
    return Lexer.lex(sql.build(), text.dialect());
  }

  static SqlError refusal(ViewDefinition view) {
    return Errors.unsupported(
        "this write through the view " + view.name() + ", which reads a sharded table",
        "Write to the table itself.");
  }

  private void insert(Insert insert, SqlBuilder sql) {
    if (!insert.tail().isEmpty()) {
      throw refusal(view);
    }
    List<String> named = insert.columns();
    List<String> names =
        named != null ? named : columns.all().stream().map(ViewColumns.Definition::name).toList();
    sql.add(columns.table())
        .add(
            names.stream()
                .map(name -> source(new ColumnName(null, name)))
                .collect(joining(", ", " (", ") ")))
        .add(insert.query());
    for (int row = 0; row < insert.rows().size(); row++) {
      List<Expression> values = insert.values(row);
      if (values.isEmpty() || values.stream().anyMatch(this::mayReadColumn)) {
        throw refusal(view);
      }
      for (int i = 0; i < values.size(); i++) {
        sql.add(i > 0 ? ", " : row > 0 ? ", (" : "VALUES (").add(values.get(i));
      }
      sql.add(")");
    }
  }

  private boolean mayReadColumn(Expression value) {
    return !value.columns().isEmpty() || value.hasQuery();
  }

  private void change(Dml dml, SqlBuilder sql) {
    // The view's order would decide which rows are changed, or meet a duplicate.
    if (!"".equals(columns.orderBy())) {
      throw refusal(view);
    }
    sql.add(columns.from());
    String separator = " SET ";
    for (Assignment assignment : dml.assignments()) {
      sql.add(separator + source(assignment.column()) + " = ");
      add(assignment.value(), sql);
      separator = ", ";
    }
    String filter = columns.where();
    sql.add(filter.isEmpty() ? "" : " WHERE (" + filter + ")");
    if (!dml.where().isEmpty()) {
      add(dml.where(), sql.add(filter.isEmpty() ? " WHERE (" : " AND (")).add(")");
    }
    separator = " ORDER BY ";
    for (OrderBy.Term term : dml.order().terms()) {
      add(term.expression(), sql.add(separator)).add(term.descending() ? " DESC" : "");
      separator = ", ";
    }
    sql.add(dml.limit() == null ? "" : " LIMIT " + dml.limit());
  }

  private SqlBuilder add(Expression expression, SqlBuilder sql) {
    if (expression.hasQuery() || !columns.findsAllIn(expression)) {
      throw refusal(view);
    }
    Map<Span, String> replacements = new HashMap<>();
    for (Expression.Use use : expression.columns()) {
      ViewColumns.Definition column = columns.find(use.column());
      if (column == null || column.constant()) {
        throw refusal(view);
      }
      replacements.put(use.span(), " " + column.sql() + " ");
    }
    return sql.add(expression.span(), replacements);
  }

  private String source(ColumnName name) {
    ViewColumns.Definition column = columns.find(name);
    String source = column == null ? null : column.source();
    if (source == null) {
      throw refusal(view);
    }
    return SqlBuilder.quoted(source);
  }
}
