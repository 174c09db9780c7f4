package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.join.JoinPlan;
import io.quire.router.join.JoinStep;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One attempt to write a block as a {@link JoinPlan}, which starts from a given table. */
final class JoinSteps {
  private static final int MOST_SPARE_ROWS = 100;
  private static final Set<TypeKind> SORTABLE =
      Set.of(TypeKind.INTEGER, TypeKind.DECIMAL, TypeKind.DATE, TypeKind.DATETIME);

  private final Binder binder;
  private final QueryBlock block;
  private final JoinConditions conditions;
  private final From.Table first;
  private final @Nullable DerivedPage page;
  private final Limit limit;
  private final List<From.Table> placed = new ArrayList<>();
  private final List<JoinConditions.Equality> unused;
  private final Map<From.Table, List<String>> hidden = new HashMap<>();
  private final Map<From.Table, List<JoinStep.Match>> matches = new HashMap<>();
  private final Map<From.Table, List<JoinStep.Item>> items = new HashMap<>();
  private final List<Integer> output = new ArrayList<>();
  private final List<JoinPlan.Sort> sort = new ArrayList<>();
  private final Set<String> selected = new HashSet<>();
  private final Map<From.Table, List<SortColumn>> orders = new HashMap<>();
  private int sortedBy;

  JoinSteps(
      Binder binder,
      QueryBlock block,
      JoinConditions conditions,
      From.Table first,
      @Nullable DerivedPage page) {
    this.page = page;
    this.binder = binder;
    this.block = block;
    this.conditions = conditions;
    this.first = first;
    this.limit = Objects.requireNonNullElse(block.limit(), Limit.NONE);
    this.unused = new ArrayList<>(conditions.equalities());
  }

  /** Null if that cannot be done, or is unlikely to read few rows. */
  @Nullable JoinPlan plan() {
    if (!placeTables() || !addItems() || !addOrder()) {
      return null;
    }
    List<JoinStep.Place> nulls = conditions.nulls().stream().map(this::place).toList();
    Limit rows = rowsOfFirst();
    if (rows == null || (block.isDistinct() && !canDropDuplicates())) {
      return null;
    }
    int distinct = block.isDistinct() ? output.get(0) : JoinPlan.NO_STEP;
    List<JoinStep> steps = new ArrayList<>();
    for (From.Table table : placed) {
      boolean leads = table.equals(first);
      DerivedPage own = leads ? page : null;
      ShardedTable mapped = relation(table).sharded();
      steps.add(
          new JoinStep(
              leads ? firstKind() : kind(table),
              mapped == null || mapped.isBroadcast() ? null : mapped,
              (own == null ? table : own.table()).named(),
              steps.size() == distinct,
              items.getOrDefault(table, List.of()),
              requireNonNull(hidden.get(table)),
              own == null ? conditions.filters(table) : own.filters(),
              matches.getOrDefault(table, List.of()),
              SortColumn.clause(orders.getOrDefault(table, List.of())),
              leads ? rows : JoinPlan.ONE_TOO_MANY));
    }
    return new JoinPlan(steps, output, nulls, sortedBy, sort, distinct, limit);
  }

  private @Nullable Limit rowsOfFirst() {
    if (page != null) {
      // Such a filter comes after the page's LIMIT.
      return conditions.filters(first).isEmpty() ? page.body().limit() : null;
    }
    if (sortedBy == 0 && limit.end() <= JoinPlan.MOST_ROWS) {
      return new Limit(0, Math.min(JoinPlan.MOST_ROWS, limit.end() + spareRows()));
    }
    return binder.isLookedUp(first) ? JoinPlan.ONE_TOO_MANY : null;
  }

  /** One table must give all columns, and among them all by which it is joined or sorted. */
  private boolean canDropDuplicates() {
    int step = output.get(0);
    From.Table table = placed.get(step);
    return page == null
        && kind(table) == JoinStep.Kind.INNER
        && output.stream().allMatch(each -> each == step)
        && sort.isEmpty()
        && selected.containsAll(requireNonNull(hidden.get(table)))
        && orders.values().stream()
            .flatMap(List::stream)
            .allMatch(term -> selected.contains(term.field().sql()));
  }

  private JoinStep.Kind firstKind() {
    if (page != null) {
      return JoinStep.Kind.FIRST_PAGE;
    }
    return kind(first) == JoinStep.Kind.INNER ? JoinStep.Kind.FIRST : JoinStep.Kind.FIRST_DISTINCT;
  }

  /** A bare inner join mostly follows a foreign key, and keeps every row. */
  private long spareRows() {
    boolean drops =
        block.isDistinct()
            || !conditions.nulls().isEmpty()
            || placed.stream()
                .skip(1)
                .anyMatch(
                    table ->
                        switch (kind(table)) {
                          case LEFT -> false;
                          case INNER ->
                              !conditions.filters(table).isEmpty() || !isFoundByKey(table);
                          default -> true;
                        });
    return drops ? Math.min(MOST_SPARE_ROWS, 3 * limit.end() + 4) : 0;
  }

  private boolean isFoundByKey(From.Table table) {
    List<Column> matched =
        conditions.equalities().stream()
            .map(each -> side(each, table))
            .filter(Objects::nonNull)
            .map(Binder.Field::column)
            .toList();
    return relation(table).schema().isUnique(matched);
  }

  /** Places all tables that the earlier ones lead to, round by round. */
  private boolean placeTables() {
    boolean isSet =
        kind(first) == JoinStep.Kind.EXISTS
            && unused.stream().filter(each -> side(each, first) != null).count() == 1;
    if (kind(first) != JoinStep.Kind.INNER && !isSet) {
      return false;
    }
    placed.add(first);
    for (int before = 0; before < placed.size(); ) {
      before = placed.size();
      List<From.Table> known = List.copyOf(placed);
      conditions.kinds().keySet().stream()
          .filter(table -> !known.contains(table))
          .forEach(table -> tryPlacing(table, known));
    }
    return unused.isEmpty() && placed.size() == conditions.kinds().size();
  }

  private void tryPlacing(From.Table table, List<From.Table> known) {
    boolean inner = kind(table) == JoinStep.Kind.INNER;
    List<JoinConditions.Equality> own =
        unused.stream()
            .filter(each -> side(each, table) != null)
            .filter(
                each ->
                    inner
                        ? (each.owner() == null || first.equals(each.owner()))
                            && placed.contains(otherSide(each, table).reference())
                        : table.equals(each.owner()))
            .toList();
    boolean isReached =
        own.stream().allMatch(each -> known.contains(otherSide(each, table).reference()))
            && own.stream()
                .anyMatch(
                    each -> binder.mayBeIndexed(table, requireNonNull(side(each, table)).column()));
    if (isReached) {
      placed.add(table);
      unused.removeAll(own);
      matches.put(
          table,
          own.stream()
              .map(
                  each ->
                      new JoinStep.Match(
                          place(requireNonNull(side(each, table))).hidden(),
                          place(otherSide(each, table))))
              .toList());
    }
  }

  private static Binder.@Nullable Field side(JoinConditions.Equality equality, From.Table table) {
    return equality.left().reference().equals(table)
        ? equality.left()
        : equality.right().reference().equals(table) ? equality.right() : null;
  }

  private static Binder.Field otherSide(JoinConditions.Equality equality, From.Table table) {
    return equality.left().reference().equals(table) ? equality.right() : equality.left();
  }

  private boolean addItems() {
    for (SelectItem item : block.items()) {
      Binder.Field field = binder.resolve(block, item.expression().column());
      if (item.isStar()) {
        List<From.Table> meant =
            block.from().tables().stream()
                .filter(table -> item.starTable() == null || table.alias().equals(item.starTable()))
                .toList();
        if (meant.isEmpty()) {
          return false;
        }
        for (From.Table table : meant) {
          (page != null && table.equals(first)
                  ? page.items()
                  : List.of(new JoinStep.Item(item.whole(), table.alias())))
              .forEach(each -> addItem(table, each));
          // A plain table's column may later be made invisible.
          if (relation(table).sharded() != null) {
            relation(table)
                .schema()
                .visibleColumns()
                .forEach(column -> selected.add(new Binder.Field(table, column).sql()));
          }
        }
      } else if (field != null || item.expression().position() > 0) {
        if (field != null) {
          selected.add(field.sql());
        }
        addItem(field == null ? first : field.reference(), new JoinStep.Item(item.whole(), null));
      } else {
        return false;
      }
    }
    return true;
  }

  private void addItem(From.Table table, JoinStep.Item item) {
    items.computeIfAbsent(table, any -> new ArrayList<>()).add(item);
    output.add(placed.indexOf(table));
  }

  /** One table's servers sort as far as that decides the order, and the gateway the rest. */
  private boolean addOrder() {
    List<SortColumn> terms = SortColumn.of(binder, block);
    List<SortColumn> ofPage = page == null ? List.of() : SortColumn.of(binder, page.body());
    if (terms == null || ofPage == null) {
      return false;
    }
    From.Table leader = terms.isEmpty() ? first : terms.get(0).field().reference();
    List<SortColumn> own =
        terms.stream().takeWhile(term -> term.field().reference().equals(leader)).toList();
    boolean decides =
        own.size() == terms.size()
            ? leader.equals(first) || kind(leader) == JoinStep.Kind.INNER
            : leader.equals(first)
                && relation(first)
                    .schema()
                    .isUnique(own.stream().map(term -> term.field().column()).toList());
    if (page != null) {
      orders.put(first, ofPage);
      List<SortColumn> start = ofPage.subList(0, Math.min(own.size(), ofPage.size()));
      decides &= !leader.equals(first) || SortColumn.clause(start).equals(SortColumn.clause(own));
    }
    if (decides) {
      orders.putIfAbsent(leader, own);
    }
    sortedBy = decides ? placed.indexOf(leader) : JoinPlan.NO_STEP;
    List<SortColumn> rest = terms.subList(decides ? own.size() : 0, terms.size());
    rest.forEach(term -> sort.add(new JoinPlan.Sort(place(term.field()), term.descending())));
    return rest.stream().allMatch(term -> SORTABLE.contains(term.field().column().kind()));
  }

  private JoinStep.Place place(Binder.Field field) {
    List<String> columns = hidden.computeIfAbsent(field.reference(), any -> new ArrayList<>());
    if (!columns.contains(field.sql())) {
      columns.add(field.sql());
    }
    return new JoinStep.Place(placed.indexOf(field.reference()), columns.indexOf(field.sql()));
  }

  private JoinStep.Kind kind(From.Table table) {
    return requireNonNull(conditions.kinds().get(table));
  }

  private Relation relation(From.Table table) {
    return requireNonNull(binder.relation(table));
  }
}
