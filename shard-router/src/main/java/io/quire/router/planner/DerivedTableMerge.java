package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Operator;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Takes away a derived table that paginators and report tools put around a query to no effect. */
final class DerivedTableMerge implements QueryRule {
  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    Catalog catalog = context.catalog();
    Tokens merged = merge(query.text(), catalog);
    if (merged == null) {
      return null;
    }
    // What has been taken away may have had a mistake.
    context.describe(query.text().sql());
    for (Tokens further = merge(merged, catalog);
        further != null;
        further = merge(merged, catalog)) {
      merged = further;
    }
    SessionView session = context.session();
    if (Memo.of(query.text(), catalog) != null
        && session.selectLimit().equals(Limit.NONE)
        && !session.acceptsStaleCounts()) {
      return new RewrittenQuery(
          context.planner(), new SqlBuilder(merged).add(merged.sql()).fragment(), merged.dialect());
    }
    return context.planner().query(Statement.parse(merged), context);
  }

  /** The same query without it, or null. */
  private static @Nullable Tokens merge(Tokens tokens, Catalog catalog) {
    QueryBlock outer = tokens.queries().rootBlock();
    if (outer == null) {
      return null;
    }

    List<From.Table> tables = outer.from().tables();
    if (tables.size() != 1
        || outer.has(QueryBlock.Clause.LOCK)
        || outer.has(QueryBlock.Clause.INTO)) {
      return null;
    }
    QueryBlock inner = tokens.queries().blockAt(tables.get(0).body());
    if (inner == null
        || inner.limit() != null
        || !(givesEachRow(inner) || isDistinctByKey(inner, catalog))) {
      return null;
    }
    SqlBuilder sql =
        new SqlBuilder(tokens).addAllBefore(outer.clause(QueryBlock.Clause.FROM).from());
    boolean bare = outer.hasOnly(QueryBlock.Clause.FROM, QueryBlock.Clause.LIMIT);
    if (bare && outer.items().stream().allMatch(SelectItem::countsRows)) {
      sql.add(inner.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE)).add(" ");
    } else if (isWholeTable(inner)
        && (!inner.has(QueryBlock.Clause.ORDER) || (bare && isOnlyStar(outer)))) {
      addMerged(sql, outer, inner);
    } else {
      return null;
    }
    return Lexer.lex(
        sql.add(outer.span(QueryBlock.Clause.GROUP, QueryBlock.Clause.LIMIT)).build(),
        tokens.dialect());
  }

  /**
   * Whether a block gives one row for each that its FROM and WHERE leave, and does nothing else.
   */
  static boolean givesEachRow(QueryBlock block) {
    return !block.isDistinct() && givesEachRowButForDistinct(block);
  }

  /** Whether its DISTINCT has no effect, since it selects a unique key of its one table. */
  private static boolean isDistinctByKey(QueryBlock block, Catalog catalog) {
    List<From.Table> tables = block.from().tables();
    TableName name = tables.size() == 1 ? tables.get(0).name() : null;
    if (name == null || !catalog.isMapped(name.name()) || !givesEachRowButForDistinct(block)) {
      return false;
    }
    ShardedTable table = catalog.table(name.name());
    List<Column> selected = new ArrayList<>();
    for (SelectItem item : block.items()) {
      ColumnName column = item.expression().column();
      Column own = column == null ? null : table.schema().column(column.name());
      if (own != null) {
        selected.add(own);
      } else if (item.isStar()) {
        selected.addAll(table.schema().visibleColumns());
      }
    }
    return !table.isUnion() && table.schema().isUnique(selected);
  }

  private static boolean givesEachRowButForDistinct(QueryBlock block) {
    StatementFacts facts = block.tokens().facts();
    Span source = block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE);
    return block.has(QueryBlock.Clause.FROM)
        && block.hasOnly(
            QueryBlock.Clause.FROM,
            QueryBlock.Clause.WHERE,
            QueryBlock.Clause.ORDER,
            QueryBlock.Clause.LIMIT)
        && !facts.assigns()
        && !facts.hasCall(Call::isVolatile)
        && block.expressions().aggregates().stream().allMatch(call -> source.contains(call.span()));
  }

  /** Whether it is all columns of one table, whose alias its clauses do not use. */
  private static boolean isWholeTable(QueryBlock block) {
    Expression clauses =
        new Expression(
            block.tokens(), block.span(QueryBlock.Clause.WHERE, QueryBlock.Clause.ORDER));
    return isOnlyStar(block)
        && block.from().tables().size() == 1
        && block.from().tables().get(0).name() != null
        && !clauses.hasQualifiedName()
        && !clauses.hasSubquery();
  }

  private static boolean isOnlyStar(QueryBlock block) {
    return !block.isDistinct() && block.items().size() == 1 && block.items().get(0).isStar();
  }

  private static void addMerged(SqlBuilder sql, QueryBlock outer, QueryBlock inner) {
    sql.add("FROM ")
        .add(requireNonNull(inner.from().tables().get(0).name()).span())
        .add(" AS " + SqlBuilder.quoted(outer.from().tables().get(0).alias()));
    String separator = " WHERE (";
    for (QueryBlock block : List.of(inner, outer)) {
      if (block.has(QueryBlock.Clause.WHERE)) {
        sql.add(separator).add(block.where()).add(")");
        separator = " AND (";
      }
    }
    sql.add(" ").add(inner.clause(QueryBlock.Clause.ORDER)).add(" ");
  }
}
