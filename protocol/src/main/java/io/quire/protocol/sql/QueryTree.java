package io.quire.protocol.sql;

import io.quire.protocol.error.SqlError;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The queries in a statement of any kind. Each block is parsed when it is first asked for, and
 * once. So SQL that only home runs is not parsed at all, and is never refused for its form.
 */
public final class QueryTree {
  private static final Set<QueryBlock.Clause> OF_A_RESULT =
      Set.of(QueryBlock.Clause.ORDER, QueryBlock.Clause.LIMIT);

  /** A query inside more brackets is not taken apart, which bounds the stack. */
  private static final int DEEPEST = 200;

  private final Tokens tokens;

  /** By the index of their SELECT. A cached plan is read by several threads. */
  private final Map<Integer, QueryBlock> blocks = new ConcurrentHashMap<>();

  private final Map<Span, Condition> conditions = new ConcurrentHashMap<>();

  QueryTree(Tokens tokens) {
    this.tokens = tokens;
  }

  /** The statement, if it is a query. */
  public Query root() {
    return at(tokens.all());
  }

  /** The statement, if it is one SELECT with nothing around it. It may have subqueries. */
  public @Nullable QueryBlock rootBlock() {
    return blockAt(tokens.all());
  }

  /** The query in a span, such as a derived table's or an INSERT's. */
  public Query at(Span span) {
    return query(span, 0);
  }

  /** The block that fills a span, if one does. */
  public @Nullable QueryBlock blockAt(Span span) {
    QueryBlock block = firstBlock(span);
    return block != null && block.span().equals(span) ? block : null;
  }

  /** The block with which a span starts, if it does. */
  public @Nullable QueryBlock firstBlock(Span span) {
    return !span.isEmpty() && tokens.is(span.from(), "SELECT") ? block(span.from()) : null;
  }

  /**
   * The block that gives a query its rows, whatever brackets and clauses are around it. Null for a
   * set operation, TABLE or VALUES.
   */
  public @Nullable QueryBlock onlyOuterBlock(Span query) {
    if (query.isEmpty() || tokens.find(query, Words.SET_OPERATORS) < query.to()) {
      return null;
    }
    int start = tokens.find(query, Set.of("SELECT", "TABLE", "VALUES"));
    return start < query.to()
        ? firstBlock(new Span(start, query.to()))
        : onlyOuterBlock(QueryBlock.bracketed(tokens, query));
  }

  /** All blocks, each before those inside it. */
  public List<QueryBlock> blocks() {
    return indexesOf("SELECT").mapToObj(this::block).toList();
  }

  /** All common table expressions, each before any that could hide it. */
  public List<CommonTable> commonTables() {
    return CommonTable.in(tokens);
  }

  /** All locking clauses, also those that belong to no single block. */
  public List<LockingClause> locks() {
    return LockingClause.in(tokens, tokens.all());
  }

  /** The keyword of each {@code TABLE t}, which stands for {@code SELECT * FROM t}. */
  public List<Span> tableQueries() {
    return indexesOf("TABLE").mapToObj(Span::at).toList();
  }

  /** The refusal of a statement that cannot be followed at some place. */
  public SqlError unexpected(Span place) {
    return new Cursor(tokens, place.from()).unexpected();
  }

  /** Pruning, the counters and the pager all ask for the same one. */
  Condition condition(Span where) {
    return conditions.computeIfAbsent(where, span -> ConditionParser.parse(tokens, span));
  }

  private IntStream indexesOf(String keyword) {
    return IntStream.range(0, tokens.size()).filter(i -> tokens.is(i, keyword));
  }

  private QueryBlock block(int select) {
    return blocks.computeIfAbsent(select, at -> QueryBlock.parse(tokens, at));
  }

  private Query query(Span span, int depth) {
    if (!tokens.is(span.from(), "WITH")) {
      return body(span, depth);
    }
    List<CommonTable> tables = CommonTable.after(tokens, span.from());
    return new Query.With(
        span, tables, body(span.after(tables.get(tables.size() - 1).whole()), depth));
  }

  private Query body(Span span, int depth) {
    List<Query> operands = new ArrayList<>();
    boolean unionAll = true;
    Span last = span;
    for (int i = tokens.find(last, Words.SET_OPERATORS);
        i < span.to();
        i = tokens.find(last, Words.SET_OPERATORS)) {
      operands.add(body(new Span(last.from(), i), depth));
      boolean all = tokens.is(i + 1, "ALL");
      unionAll &= all && tokens.is(i, "UNION");
      last = new Span(i + (all || tokens.is(i + 1, "DISTINCT") ? 2 : 1), span.to());
    }
    QueryBlock block = operands.isEmpty() ? blockAt(span) : null;
    if (block != null) {
      return block;
    }
    Span head = QueryBlock.beforeOrderAndLimit(tokens, last);
    Map<QueryBlock.Clause, Span> tail = QueryBlock.clauses(tokens, last.after(head));
    OrderBy orderBy = OrderBy.parse(tokens, QueryBlock.body(tail, QueryBlock.Clause.ORDER));
    Limit limit;
    try {
      limit = QueryBlock.limit(tokens, QueryBlock.body(tail, QueryBlock.Clause.LIMIT));
    } catch (SqlError onlyForHome) {
      // MariaDB allows more after the numbers, and home applies this LIMIT by itself.
      return new Query.Other(span, orderBy, null);
    }
    boolean plain = OF_A_RESULT.containsAll(tail.keySet());
    if (plain && !operands.isEmpty()) {
      operands.add(body(head, depth));
      return new Query.SetOperation(span, List.copyOf(operands), unionAll, orderBy, limit);
    }
    return plain
            && depth < DEEPEST
            && tokens.is(head.from(), "(")
            && tokens.after(head.from()) == head.to()
        ? new Query.Bracketed(span, query(tokens.inside(head.from()), depth + 1), orderBy, limit)
        : new Query.Other(span, orderBy, limit);
  }
}
