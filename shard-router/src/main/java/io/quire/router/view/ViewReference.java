package io.quire.router.view;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ViewDefinition;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.WriteStatement;
import java.util.Map;

/**
 * One place where a statement reads a view.
 *
 * @param block the SELECT that has it in its FROM
 * @param query the view's, in the statement's dialect
 */
record ViewReference(QueryBlock block, From.Table table, ViewDefinition view, Tokens query) {
  /** Refuses a view that stands anywhere else, as the tables of a joined write do. */
  static ViewReference find(Tokens statement, TableName name, ViewDefinition view, Tokens query) {
    for (QueryBlock block : statement.queries().blocks()) {
      for (From.Table table : block.from().tables()) {
        if (name.equals(table.name())) {
          return new ViewReference(block, table, view, query);
        }
      }
    }
    throw ViewWrite.refusal(view);
  }

  /** The statement with the view's query in brackets in its place. */
  Tokens asDerivedTable() {
    // A locking clause reaches the tables of a view, but not those of a derived table.
    if (block.tokens().queries().locks().stream().anyMatch(this::mayLock)) {
      throw Errors.unsupported(
          "this locking read of the view " + view.name(), "Lock the rows of its tables.");
    }
    String columns =
        view.columnList().isEmpty()
            ? ""
            : view.columnList().stream().map(SqlBuilder::quoted).collect(joining(", ", " (", ")"));
    String derived =
        " (%s%s) AS %s%s "
            .formatted(
                query.text(query.all()), keepsApart(), SqlBuilder.quoted(table.alias()), columns);
    return Substitution.apply(block.tokens(), Map.of(table.span(), derived));
  }

  /** A write may read its own table through a TEMPTABLE view, but not in a bare subquery. */
  boolean shieldsWrite() {
    if (!view.materialized()
        || !(Statement.parse(block.tokens()) instanceof WriteStatement write)) {
      return false;
    }
    QueryBlock source =
        write.body() instanceof Insert insert && !insert.query().isEmpty()
            ? block.tokens().queries().onlyOuterBlock(insert.query())
            : null;
    return source == null || !source.span().equals(block.span());
  }

  private boolean mayLock(LockingClause lock) {
    boolean ofAnotherBlock =
        block.tokens().queries().blocks().stream()
            .anyMatch(other -> !other.span().equals(block.span()) && other.locks().contains(lock));
    return !ofAnotherBlock && (lock.tables().isEmpty() || lock.tables().contains(table.alias()));
  }

  /** Stored values are rounded and drawn once. A LIMIT keeps MySQL from merging the query. */
  private String keepsApart() {
    Expression all = new Expression(query, query.all());
    return view.materialized()
            && (all.hasQuotient() || all.isVolatile() || shieldsWrite())
            && query.queries().root().limit() == null
        ? " LIMIT " + Long.MAX_VALUE
        : "";
  }
}
