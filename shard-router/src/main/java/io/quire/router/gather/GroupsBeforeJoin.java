package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Aggregate;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.FullTextSearch;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.ColumnType;
import io.quire.router.engine.Grouping;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.Relation;
import io.quire.router.planner.ShardCapabilities;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Has the shards group one table's rows before home joins them. Rows go into one group if they
 * agree in all that the joins and the client's groups read, so they would all have met the same
 * partners. A subquery of EXISTS or IN is the case without aggregates, since repeated rows mean
 * nothing to it.
 */
final class GroupsBeforeJoin {
  private final BlockSources sources;
  private final Binder binder;
  private final QueryBlock block;
  private final From.Table reference;
  private final Relation relation;
  private final Partials partials;
  private final SafeExpressions safe;
  private final Map<Span, String> replaced = new HashMap<>();
  private final List<Terms.Term> terms = new ArrayList<>();

  GroupsBeforeJoin(BlockSources sources, From.Table reference) {
    this.sources = sources;
    this.binder = sources.binder();
    this.block = sources.block();
    this.reference = reference;
    this.relation = requireNonNull(binder.relation(reference));
    this.partials = new Partials(binder, block, reference.outer());
    this.safe = new SafeExpressions(binder, block);
  }

  /** Null if that would be wrong, or leave as many rows. */
  @Nullable Source plan(List<Source.Link> links, PlanContext context) {
    boolean existence = BlockSources.onlyShowsExistence(binder, block);
    boolean set = existence || BlockSources.onlyGivesSet(binder, block);
    List<Aggregate> calls = binder.aggregates(block);
    if ((!set && calls.isEmpty() && !block.has(QueryBlock.Clause.GROUP)) || !isPlainEnough()) {
      return null;
    }
    // Home no longer has their columns.
    binder.filters(block, reference).forEach(filter -> replaced.put(filter.span(), " TRUE "));
    List<Span> exact =
        new ArrayList<>(outside(block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE)));
    if (set && !existence) {
      exact.add(block.items().get(0).whole());
    }
    List<Aggregate> own = new ArrayList<>();
    for (Aggregate call : calls) {
      // It may be an outer block's.
      if (block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE).contains(call.span())
          || !binder.isLocal(block, call.expression())) {
        return null;
      }
      if (GroupSources.ignoresDuplicates(call) && (call.isDistinct() || !isOwn(call))) {
        exact.add(call.span());
      } else if (isOwn(call)) {
        own.add(call);
      } else {
        return null;
      }
    }
    if (!addTerms(exact)) {
      return null;
    }
    List<Column> keys = binder.named(block, reference, exact);
    List<Column> grouped = new ArrayList<>(keys);
    terms.stream()
        .map(Terms.Term::field)
        .filter(Objects::nonNull)
        .forEach(field -> grouped.add(field.column()));
    if ((keys.isEmpty() && terms.isEmpty())
        || relation.schema().isUnique(grouped)
        || !keys.stream().allMatch(GroupsBeforeJoin::groupsExactly)) {
      return null;
    }
    Map<Aggregate, ColumnType> types = GroupSources.types(block, own, context);
    for (Aggregate call : own) {
      ColumnType type = types.get(call);
      String sql =
          GroupSources.changesIfSplit(binder, block, call, type, context)
              ? null
              : partials.combined(call, type);
      if (sql == null) {
        return null;
      }
      replaced.put(call.span(), sql);
    }
    return source(keys, grouped, existence, links);
  }

  private boolean isPlainEnough() {
    return block.from().flat()
        && !binder.isStateful()
        && !binder.isEntangled(block)
        && !relation.isUnion()
        && !block.expressions().isVolatile()
        && !block.expressions().hasWindowFunction()
        && ShardCapabilities.firstStoredFunction(binder.tokens(), binder.catalog()).isEmpty()
        && FullTextSearch.in(block.expressions()).isEmpty()
        && block.expressions().names().stream()
            .noneMatch(use -> use.column().name().equals(TempTable.ROW))
        && sources.rewrite().isUntouched(block);
  }

  /**
   * Whether the shards can compute it. They do so for rows that a join will drop too, so it must
   * not warn or fail. And where an outer join has no row, only a bare column is sure to give NULL.
   */
  private boolean isOwn(Aggregate call) {
    if (call.operands().size() != 1 || !Partials.FUNCTIONS.contains(call.function())) {
      return false;
    }
    Expression argument = call.operands().get(0);
    if (argument.isStar() || (call.function().equals("COUNT") && argument.isNumber())) {
      return true;
    }
    boolean bare = argument.column() != null;
    return binder.isAbout(block, reference, argument)
        && (bare || (!reference.outer() && safe.isSafe(argument)))
        && ((bare && !Set.of("SUM", "AVG").contains(call.function()))
            || binder.named(block, reference, List.of(argument.span())).stream()
                .allMatch(
                    column ->
                        column.kind() == TypeKind.INTEGER || column.kind() == TypeKind.DECIMAL));
  }

  /** The shards group by the safe terms of this table alone, and by the columns of the others. */
  private boolean addTerms(List<Span> exact) {
    for (Expression written : block.groupBy()) {
      Terms.Term term = new Terms(binder, block).term(written, false);
      if (term == null || GroupSources.isRollup(written)) {
        return false;
      }
      Binder.Field field = term.field();
      Expression meant = new Terms(binder, block).meaning(written);
      if (field != null && field.reference().equals(reference)) {
        terms.add(term);
      } else if (field == null && !term.constant()) {
        if (meant == null) {
          return false;
        }
        Fragment own =
            binder.isAbout(block, reference, meant) ? safe.groupingLike(meant, term.sql()) : null;
        if (own != null) {
          terms.add(new Terms.Term(own, null, false));
        } else {
          exact.add(meant.span());
        }
      }
    }
    return true;
  }

  private static boolean groupsExactly(Column column) {
    return TempTable.fitsKey(column, 2) && column.kind() != TypeKind.FLOATING;
  }

  private Source source(
      List<Column> keys, List<Column> grouped, boolean existence, List<Source.Link> links) {
    Tokens tokens = binder.tokens();
    List<Span> parts = outside(block.span());
    List<Column> columns =
        existence ? binder.named(block, reference, parts) : binder.needed(block, reference, parts);
    List<TempTable.Slot> slots = new ArrayList<>();
    List<Fragment> by = new ArrayList<>();
    for (Column column : columns) {
      Fragment sql = TempTable.Slot.of(tokens, reference, relation, column).sql();
      if (keys.contains(column)) {
        by.add(sql);
      } else if (!grouped.contains(column) && GroupSources.isZeroedIfCarried(column)) {
        sql = new SqlBuilder(tokens).add("CAST(").add(sql).add(" AS BINARY)").fragment();
      }
      slots.add(new TempTable.Slot(column, sql, column));
    }
    terms.forEach(term -> by.add(term.sql()));
    slots.addAll(partials.slots());
    SqlBuilder rest = new SqlBuilder(tokens);
    String separator = " GROUP BY ";
    for (Fragment key : new LinkedHashSet<>(by)) {
      rest.add(separator).add(key);
      separator = ", ";
    }
    Rewrite rewrite = sources.rewrite();
    TempTable tempTable =
        rewrite.hold(
            reference,
            slots,
            List.of(),
            links.stream().map(Source.Link::column).distinct().toList());
    rewrite.replace(reference.span(), QueryBlocks.aliased(tempTable.name(), reference));
    replaced.forEach(rewrite::replace);
    boolean counts =
        partials.areOnlyRowCounts()
            && terms.stream().allMatch(term -> term.field() != null)
            && new HashSet<>(grouped).equals(new HashSet<>(columns))
            && columns.stream().allMatch(column -> column.kind() == TypeKind.INTEGER);
    return new Source(
        Source.Kind.GROUPS,
        List.of(tempTable),
        new SqlBuilder(tokens).add("FROM ").add(reference.named()).fragment(),
        binder.filters(block, reference).stream().map(Expression::sql).toList(),
        rest.fragment(),
        Limit.NONE,
        "",
        links,
        counts ? new Grouping(columns, null, null) : null);
  }

  /** What home still reads of a part of the block. */
  private List<Span> outside(Span whole) {
    return whole.without(replaced.keySet());
  }
}
