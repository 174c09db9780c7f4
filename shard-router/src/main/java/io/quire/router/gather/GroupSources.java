package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Aggregate;
import io.quire.protocol.sql.CalendarUse;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.ColumnType;
import io.quire.router.engine.Grouping;
import io.quire.router.planner.Colocation;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.WholeGroups;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.Placement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Has each shard group a block's rows. A group arrives as its partial aggregates and the columns of
 * one of its rows, on which home computes the client's own expressions and groups once more.
 *
 * <p>An aggregate that ignores duplicates, such as COUNT(DISTINCT), stays as it is. The shards then
 * group by its arguments too.
 */
final class GroupSources {
  private static final Set<String> IGNORING_DUPLICATES = Set.of("MIN", "MAX", "BIT_AND", "BIT_OR");
  private static final Set<String> TYPED_BY_ARGUMENT = Set.of("SUM", "AVG", "MIN", "MAX");

  private final BlockSources sources;
  private final Binder binder;
  private final QueryBlock block;
  private final Tokens tokens;
  private final Terms terms;
  private final List<Aggregate> calls;
  private final Partials partials;
  private final List<Terms.Term> keys = new ArrayList<>();
  private final Map<Span, String> combined = new LinkedHashMap<>();

  GroupSources(BlockSources sources) {
    this.sources = sources;
    this.binder = sources.binder();
    this.block = sources.block();
    this.tokens = binder.tokens();
    this.terms = new Terms(binder, block);
    this.calls = binder.aggregates(block);
    this.partials = new Partials(binder, block, false);
  }

  /** Null if the block does not group, or its shards cannot. */
  @Nullable Source plan(boolean mayPage, PlanContext context) {
    return findKeys()
            && calls.stream().allMatch(call -> terms.plain(call.expression()) != null)
            && split(context)
        ? source(mayPage)
        : null;
  }

  private boolean findKeys() {
    if (!block.has(QueryBlock.Clause.GROUP) && calls.isEmpty()) {
      return block.isDistinct()
          && !block.has(QueryBlock.Clause.HAVING)
          && !block.expressions().hasWindowFunction()
          && block.items().stream()
              .allMatch(item -> !item.isStar() && addKey(terms.plain(item.expression())));
    }
    return block.groupBy().stream()
        .allMatch(term -> !isRollup(term) && addKey(terms.term(term, false)));
  }

  static boolean isRollup(Expression term) {
    Call call = term.call();
    return call != null && call.name().equals("ROLLUP");
  }

  private boolean addKey(Terms.@Nullable Term term) {
    if (term != null && !term.constant()) {
      keys.add(term);
    }
    return term != null;
  }

  /** Asks home, which has the tables' stubs, for the types of the partial results. */
  static Map<Aggregate, ColumnType> types(
      QueryBlock block, List<Aggregate> calls, PlanContext context) {
    List<Aggregate> typed =
        calls.stream().filter(call -> TYPED_BY_ARGUMENT.contains(call.function())).toList();
    Map<Aggregate, ColumnType> types = new HashMap<>();
    if (typed.isEmpty()) {
      return types;
    }
    SqlBuilder sql = new SqlBuilder(block.tokens()).add("SELECT 0");
    for (Aggregate call : typed) {
      String function = call.function();
      sql.add(", " + (function.equals("AVG") ? "SUM" : function))
          .add(call.span().after(call.call().nameSpan()));
    }
    byte[] query = sql.add(" ").add(block.clause(QueryBlock.Clause.FROM)).build();
    List<byte[]> columns = context.describe(query).columns();
    for (int i = 0; i < typed.size(); i++) {
      types.put(typed.get(i), ColumnType.of(columns.get(i + 1)));
    }
    return types;
  }

  private boolean split(PlanContext context) {
    Map<Aggregate, ColumnType> types = types(block, calls, context);
    int written = keys.size();
    List<Aggregate> keyCounts =
        calls.stream()
            .filter(
                call -> call.isDistinct() && WholeGroups.countsKeys(block, call, binder.catalog()))
            .toList();
    for (Aggregate call : calls.stream().filter(each -> !keyCounts.contains(each)).toList()) {
      ColumnType type = types.get(call);
      String sql =
          changesIfSplit(binder, block, call, type, context) ? null : partials.combined(call, type);
      if (sql != null) {
        combined.put(call.span(), sql);
      } else if (ignoresDuplicates(call)) {
        call.operands().forEach(this::addArgument);
      } else {
        return false;
      }
    }
    // A shard key must be counted in only one of the shards' groups that make a group.
    boolean addsUp = keys.size() == written && !block.rollsUp();
    for (Aggregate call : keyCounts) {
      if (addsUp) {
        combined.put(call.span(), partials.sumOfCounts(call));
      } else {
        call.operands().forEach(this::addArgument);
      }
    }
    return true;
  }

  static boolean ignoresDuplicates(Aggregate call) {
    return (call.isDistinct() && !call.function().equals("GROUP_CONCAT"))
        || IGNORING_DUPLICATES.contains(call.function());
  }

  static boolean changesIfSplit(
      Binder binder,
      QueryBlock block,
      Aggregate call,
      @Nullable ColumnType type,
      PlanContext context) {
    // MAX gives NULL for the 31st of February, which home would then pass over.
    boolean lossy =
        context.session().hasMode("ALLOW_INVALID_DATES")
            && type != null
            && (type.code() == ColumnType.DATE || type.code() == ColumnType.DATETIME);
    return lossy || isRoundedEarly(binder, block, call);
  }

  /** MySQL groups by sorting for a DISTINCT aggregate, and may then round an AVG before its use. */
  private static boolean isRoundedEarly(Binder binder, QueryBlock block, Aggregate call) {
    return call.function().equals("AVG")
        && block.has(QueryBlock.Clause.GROUP)
        && binder.aggregates(block).stream().anyMatch(Aggregate::isDistinct)
        && block.items().stream().noneMatch(item -> item.expression().equals(call.expression()));
  }

  /** Grouping rounds a quotient, and so could take two that the aggregate tells apart for one. */
  private void addArgument(Expression argument) {
    if (argument.hasDivision()) {
      argument.columns().forEach(use -> addKey(terms.plain(new Expression(tokens, use.span()))));
    }
    addKey(terms.plain(argument));
  }

  private Source source(boolean mayPage) {
    List<Span> parts = outsideCombined();
    List<Column> columns =
        block.from().tables().stream()
            .flatMap(each -> binder.needed(block, each, parts).stream())
            .toList();
    SqlBuilder rest = new SqlBuilder(tokens);
    for (int i = 0; i < keys.size(); i++) {
      rest.add(i == 0 ? " GROUP BY " : ", ").add(keys.get(i).sql());
    }
    if (keys.isEmpty()
        && (!columns.isEmpty() || calls.isEmpty() || block.has(QueryBlock.Clause.GROUP))) {
      // Without GROUP BY an empty table would still give a row.
      rest.add(" HAVING COUNT(*) > 0");
    }
    Fragment paging = mayPage ? paging() : null;
    combined.forEach(sources.rewrite()::replace);
    return sources.source(
        Source.Kind.GROUPS,
        parts,
        partials.slots(),
        rest.add(paging == null ? Fragment.EMPTY : paging).fragment(),
        paging == null ? Limit.NONE : new Limit(0, requireNonNull(block.limit()).end()),
        paging == null ? grouping(columns, parts) : null,
        this::isZeroedByGrouping);
  }

  /**
   * Under a strict mode, MySQL zeroes a date such as 2024-02-00 that it only carries along with a
   * group. Home would then compute the group's key from the zero date.
   */
  static boolean isZeroedIfCarried(Column column) {
    return column.kind() == TypeKind.DATE || column.kind() == TypeKind.DATETIME;
  }

  private boolean isZeroedByGrouping(Column column) {
    return isZeroedIfCarried(column)
        && keys.stream()
            .map(Terms.Term::field)
            .noneMatch(field -> field != null && field.column().equals(column));
  }

  /** Null unless it only counts rows, by columns and by the calendar of at most one time. */
  private @Nullable Grouping grouping(List<Column> columns, List<Span> parts) {
    Set<@Nullable Column> grouped = new HashSet<>();
    keys.stream()
        .map(Terms.Term::field)
        .forEach(field -> grouped.add(field == null ? null : field.column()));
    if (columns.isEmpty()
        || block.from().tables().size() != 1
        || !partials.areOnlyRowCounts()
        || columns.stream()
            .filter(grouped::contains)
            .anyMatch(
                column ->
                    Set.of(TypeKind.FLOATING, TypeKind.TIMESTAMP, TypeKind.OTHER)
                        .contains(column.kind()))) {
      return null;
    }
    if (grouped.equals(new HashSet<@Nullable Column>(columns))) {
      return new Grouping(columns, null, null);
    }
    List<Column> others = columns.stream().filter(column -> !grouped.contains(column)).toList();
    List<Expression> results = parts.stream().map(part -> new Expression(tokens, part)).toList();
    CalendarUse calendar =
        others.size() == 1
                && others.get(0).kind().isDated()
                && block.items().stream().noneMatch(SelectItem::isStar)
                && results.stream().noneMatch(Expression::hasQuery)
            ? CalendarUse.of(results, others.get(0).name())
            : null;
    return calendar == null ? null : new Grouping(columns, others.get(0), calendar);
  }

  /** HAVING and ORDER BY, if a group lies in one physical table, so that its first few will do. */
  private @Nullable Fragment paging() {
    Colocation.Split split = requireNonNull(Colocation.of(tokens, block.from(), binder.catalog()));
    Placement placement = split.table().placement();
    Binder.Field shardKey =
        placement == null
            ? null
            : new Binder.Field(split.reference(), placement.keyType().column());
    boolean whole =
        block.limit() != null
            && block.has(QueryBlock.Clause.GROUP)
            && shardKey != null
            && keys.stream().anyMatch(key -> shardKey.equals(key.field()))
            && combined.size() == calls.size()
            && !block.rollsUp()
            && !block.isDistinct()
            && !block.expressions().hasWindowFunction();
    Fragment order = whole ? terms.orderBy() : null;
    if (order == null || !block.has(QueryBlock.Clause.HAVING)) {
      return order;
    }
    Terms.Term having = terms.expanded(block.having());
    return having == null || readsColumns(having)
        ? null
        : new SqlBuilder(tokens).add(" HAVING ").add(having.sql()).add(order).fragment();
  }

  /** HAVING sees only the columns of its own select list, and a shard's is another. */
  private boolean readsColumns(Terms.Term term) {
    Tokens own = Lexer.lex(term.sql().toBytes(), tokens.dialect());
    Expression all = new Expression(own, own.all());
    List<Aggregate> aggregates = all.aggregates();
    return all.columns().stream()
        .anyMatch(use -> aggregates.stream().noneMatch(call -> call.span().contains(use.span())));
  }

  private List<Span> outsideCombined() {
    return sources.results().stream()
        .flatMap(result -> result.without(combined.keySet()).stream())
        .toList();
  }
}
