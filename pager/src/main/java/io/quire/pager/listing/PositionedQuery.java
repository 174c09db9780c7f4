package io.quire.pager.listing;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ServerFacts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A query of one listing, said in its rows' positions. It stays one statement, and so sees one
 * result.
 *
 * <pre>
 * ORDER BY the stored order LIMIT m, n  becomes  WHERE position > m ORDER BY position LIMIT n
 * COUNT(*)                              becomes  MAX(position)
 * </pre>
 *
 * @param mayNameTwice false under LOCK TABLES, which wants a lock for each mention of a table
 */
record PositionedQuery(QueryBlock block, Listing listing, ServerFacts facts, boolean mayNameTwice) {
  private static final Set<QueryBlock.Clause> CLAUSES =
      Set.of(
          QueryBlock.Clause.FROM,
          QueryBlock.Clause.WHERE,
          QueryBlock.Clause.ORDER,
          QueryBlock.Clause.LIMIT);

  /** Null if home must run the query as it is. */
  @Nullable Tokens rewritten() {
    From.Table table = block.from().tables().get(0);
    if (!CLAUSES.containsAll(block.clauses().keySet()) || !table.hints().isEmpty()) {
      return null;
    }
    Select select = Select.of(block, table);
    return select.isOnlyCounts() ? count() : select.isRowByRow() ? page() : null;
  }

  private @Nullable Tokens count() {
    Tokens tokens = block.tokens();
    if (isFiltered() || block.has(QueryBlock.Clause.ORDER)) {
      return null;
    }
    Map<Span, String> replacements = new HashMap<>();
    for (SelectItem item : block.items()) {
      if (!item.countsRows()) {
        return null;
      }
      replacements.put(item.expression().span(), " IFNULL(MAX(" + listing.position() + "), 0) ");
    }
    return Substitution.apply(tokens, replacements);
  }

  private @Nullable Tokens page() {
    List<StoredOrder.Term> wanted = wantedOrder();
    if (wanted == null) {
      return null;
    }
    StoredOrder stored =
        wanted.isEmpty()
            ? new StoredOrder(List.of())
            : StoredOrder.of(OwnQueries.parse(listing.rule().query(), facts));
    if (stored.startsWith(wanted)) {
      return page(false);
    }
    return stored.startsWith(wanted.stream().map(StoredOrder.Term::reversed).toList())
        ? page(true)
        : null;
  }

  private Tokens page(boolean backwards) {
    Tokens tokens = block.tokens();
    String position = listing.position();
    Limit limit = Objects.requireNonNullElse(block.limit(), Limit.NONE);
    SqlBuilder sql =
        new SqlBuilder(tokens)
            .add(
                tokens
                    .all()
                    .through(
                        block.span(
                            QueryBlock.Clause.FROM,
                            isFiltered() ? QueryBlock.Clause.WHERE : QueryBlock.Clause.FROM)));
    if (limit.offset() > 0 && skipsNothingThatMatters() && (mayNameTwice || !backwards)) {
      sql.add(
          backwards
              ? " WHERE %s <= (SELECT MAX(%1$s) - %s FROM %s)"
                  .formatted(position, limit.offset(), listing.tableSql())
              : " WHERE " + position + " > " + limit.offset());
      limit = new Limit(0, limit.count());
    }
    sql.add(" ORDER BY " + position + (backwards ? " DESC" : ""));
    if (block.limit() != null) {
      sql.add(" LIMIT " + limit.offset() + ", " + limit.count());
    }
    return Lexer.lex(sql.build(), tokens.dialect());
  }

  private boolean isFiltered() {
    return !block.where().isAlwaysTrue();
  }

  /** Whether the rows before the page are the first positions, and need not be looked at. */
  private boolean skipsNothingThatMatters() {
    StatementFacts uses = block.tokens().facts();
    return !isFiltered()
        && !uses.calculatesFoundRows()
        && !uses.assigns()
        && !uses.hasCall(Call::isVolatile);
  }

  /** Null unless each term of its ORDER BY is a column of the listing. */
  private @Nullable List<StoredOrder.Term> wantedOrder() {
    List<StoredOrder.Term> terms = new ArrayList<>();
    for (OrderBy.Term term : block.orderBy().terms()) {
      ColumnName column = column(term.expression());
      if (column == null) {
        return null;
      }
      terms.add(new StoredOrder.Term(column.name(), term.descending()));
    }
    return terms;
  }

  /** A bare name means an item of the select list before it means a column. */
  private @Nullable ColumnName column(Expression expression) {
    ColumnName name = expression.column();
    SelectItem item =
        name == null
            ? StoredOrder.numbered(block, expression)
            : block.items().stream()
                .filter(each -> name.table() == null && !each.isStar())
                .filter(each -> each.label().equalsIgnoreCase(name.name()))
                .findFirst()
                .orElse(null);
    return item == null ? name : item.expression().column();
  }
}
