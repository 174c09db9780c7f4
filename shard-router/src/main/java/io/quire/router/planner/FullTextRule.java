package io.quire.router.planner;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.FullTextSearch;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.WriteStatement;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Operator;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a full-text search whose answer depends on relevance in a table that is spread. Each
 * physical table weighs a word by its own rows, so only whether a row matches is the same as on one
 * MySQL. It plans nothing itself.
 */
final class FullTextRule implements QueryRule {
  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    check(query, context);
    return null;
  }

  static void check(Statement statement, PlanContext context) {
    Tokens tokens = statement.text();
    for (FullTextSearch search : FullTextSearch.in(new Expression(tokens, tokens.all()))) {
      QueryBlock block = null;
      for (QueryBlock each : tokens.queries().blocks()) {
        block = each.span().contains(search.span()) ? each : block;
      }
      if (search.words().hasQuery()) {
        throw Errors.unsupported("a subquery in AGAINST, with a sharded table");
      } else if (block != null) {
        ShardedTable table = spreadTable(search, block.from(), context);
        if (table != null) {
          requireFilter(search, block.where(), table);
          requireOrder(search, block, table, context);
        }
      } else if (statement instanceof WriteStatement write && write.body() instanceof Dml dml) {
        ShardedTable table = spreadTable(search, dml.from(), context);
        if (table != null) {
          requireFilter(search, dml.where(), table);
        }
      } else {
        throw tokens.queries().unexpected(search.span());
      }
    }
  }

  /** The table that it searches, if that is more than one physical table. */
  private static @Nullable ShardedTable spreadTable(
      FullTextSearch search, From from, PlanContext context) {
    for (From.Table reference : from.tables()) {
      TableName name = reference.name();
      if (name != null
          && search.column().belongsTo(reference.alias())
          && context.catalog().isMapped(name.name())) {
        ShardedTable table = context.catalog().table(name.name());
        if (table.parts().size() > 1 && table.schema().has(search.column().name())) {
          return table;
        }
      }
    }
    return null;
  }

  private static void requireFilter(FullTextSearch search, Expression where, ShardedTable table) {
    Literal words = search.words().literal();
    // These operators lower a row's relevance, perhaps to nothing.
    boolean weighs =
        search.expandsQuery()
            || (search.inBooleanMode()
                && (words == null
                    || words.kind() != Literal.Kind.STRING
                    || words.text().contains("~")
                    || words.text().contains("<")));
    if (weighs
        || table.isUnion()
        || where.conjuncts().stream().noneMatch(each -> each.span().equals(search.span()))) {
      throw Errors.unsupported(
          "the relevance of MATCH in "
              + table.name()
              + ", whose physical tables would each compute another",
          "Use MATCH alone as a condition of WHERE, without query expansion, ~ or <.");
    }
  }

  /** Without ORDER BY, MySQL sorts by relevance. For one word, each table ranks its rows alike. */
  private static void requireOrder(
      FullTextSearch search, QueryBlock block, ShardedTable table, PlanContext context) {
    Tokens tokens = block.tokens();
    boolean isWhole = block.span().equals(tokens.all());
    boolean showsOrder =
        !search.inBooleanMode()
            && !block.has(QueryBlock.Clause.ORDER)
            && block.from().tables().size() == 1
            && block.expressions().aggregates().isEmpty()
            && (isWhole || block.limit() != null);
    Literal words = search.words().literal();
    if (showsOrder
        && !(isWhole
            && !tokens.facts().hasSubquery()
            && words != null
            && words.kind() == Literal.Kind.STRING
            && words.text().matches("\\w+")
            && context.prune(tokens, block.where().condition(), table).size() == 1)) {
      throw Errors.unsupported(
          "sorting "
              + table.name()
              + " by the relevance of MATCH, which each of its physical tables would compute apart",
          "Add ORDER BY, or search IN BOOLEAN MODE.");
    }
  }
}
