package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Expressions;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Takes away a derived table that paginators and report tools put around a query to no effect. */
final class DerivedTableMerge {
  private DerivedTableMerge() {}

  /**
   * The same query without it, or null. MySQL must still be asked whether the original is valid.
   */
  static @Nullable Tokens of(QueryBlock outer) {
    Tokens tokens = outer.tokens();
    List<From.Table> tables = outer.from().tables();
    Span body = tables.size() == 1 ? tables.get(0).body() : Span.EMPTY;
    if (body.isEmpty()
        || !tokens.is(body.from(), "SELECT")
        || outer.has(QueryBlock.Clause.LOCK)
        || outer.has(QueryBlock.Clause.INTO)) {
      return null;
    }
    QueryBlock inner = QueryBlock.parse(tokens, body.from());
    if (!inner.span().equals(body) || inner.limit() != null || !givesEachRow(inner)) {
      return null;
    }
    SqlBuilder sql =
        new SqlBuilder(tokens).addAllBefore(outer.clause(QueryBlock.Clause.FROM).from());
    boolean bare =
        Set.of(QueryBlock.Clause.FROM, QueryBlock.Clause.LIMIT)
            .containsAll(outer.clauses().keySet());
    if (bare && outer.items().stream().allMatch(item -> countsRows(tokens, item))) {
      sql.add(inner.stretch(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE)).add(" ");
    } else if (isWholeTable(inner)
        && (!inner.has(QueryBlock.Clause.ORDER) || (bare && isOnlyStar(outer)))) {
      addMerged(sql, outer, inner);
    } else {
      return null;
    }
    return Lexer.lex(
        sql.add(outer.stretch(QueryBlock.Clause.GROUP, QueryBlock.Clause.LIMIT)).build(),
        tokens.dialect());
  }

  /**
   * Whether a block gives one row for each that its FROM and WHERE leave, and does nothing else.
   */
  static boolean givesEachRow(QueryBlock block) {
    Tokens tokens = block.tokens();
    Span source = block.stretch(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE);
    return !block.isDistinct()
        && block.has(QueryBlock.Clause.FROM)
        && Set.of(
                QueryBlock.Clause.FROM,
                QueryBlock.Clause.WHERE,
                QueryBlock.Clause.ORDER,
                QueryBlock.Clause.LIMIT)
            .containsAll(block.clauses().keySet())
        && !tokens.any(i -> tokens.is(i, ":=") || Words.VOLATILE.contains(tokens.function(i)))
        && Expressions.aggregates(tokens, block.span()).stream().allMatch(source::contains);
  }

  private static boolean countsRows(Tokens tokens, SelectItem item) {
    Span argument = item.counted(tokens);
    return argument != null
        && argument.size() == 1
        && (tokens.is(argument.from(), "*") || tokens.kind(argument.from()) == TokenKind.NUMBER);
  }

  /** Whether it is all columns of one table, whose alias its clauses do not use. */
  private static boolean isWholeTable(QueryBlock block) {
    Tokens tokens = block.tokens();
    Span clauses = block.stretch(QueryBlock.Clause.WHERE, QueryBlock.Clause.ORDER);
    return isOnlyStar(block)
        && block.from().tables().size() == 1
        && block.from().tables().get(0).name() != null
        && IntStream.range(clauses.from(), clauses.to())
            .noneMatch(i -> tokens.is(i, ".") || tokens.is(i, "SELECT"));
  }

  private static boolean isOnlyStar(QueryBlock block) {
    return !block.isDistinct()
        && block.items().size() == 1
        && block.items().get(0).isStar(block.tokens());
  }

  private static void addMerged(SqlBuilder sql, QueryBlock outer, QueryBlock inner) {
    sql.add("FROM ")
        .add(requireNonNull(inner.from().tables().get(0).name()).span())
        .add(" AS " + SqlBuilder.quoted(outer.from().tables().get(0).alias()));
    String separator = " WHERE (";
    for (QueryBlock block : List.of(inner, outer)) {
      if (block.has(QueryBlock.Clause.WHERE)) {
        sql.add(separator).add(block.body(QueryBlock.Clause.WHERE)).add(")");
        separator = " AND (";
      }
    }
    sql.add(" ").add(inner.clause(QueryBlock.Clause.ORDER)).add(" ");
  }
}
