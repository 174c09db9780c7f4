package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.UnionQuery;
import io.quire.protocol.statement.Statement;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.UnionAll;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Visibility;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Offers the select rules a page of a UNION ALL, if its arms' rows can be merged as they are. */
record UnionRule(QueryRule gather) implements QueryRule {
  /** An arm whose order is being worked out. */
  private record Draft(Scan scan, List<ArmValue> values, List<SortKey> order) {}

  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    Tokens tokens = query.text();
    List<byte[]> columns = context.describe(tokens.sql()).columns();
    UnionQuery union = UnionQuery.of(tokens.queries().root());
    if (union == null) {
      return null;
    }
    List<Scan> scans = new ArrayList<>();
    context.forEach(
        union.arms(),
        arm -> {
          Scan scan =
              PushdownRule.scan(new SqlBuilder(tokens).add(arm.span()), tokens.dialect(), context);
          if (scan != null && scan.joins().isEmpty() && scan.select().isRowByRow()) {
            scans.add(scan);
          }
        });
    Operator page =
        scans.size() < union.arms().size() ? null : choose(union, scans, columns, context);
    if (page == null) {
      return null;
    }
    if (tokens.facts().readsClock()) {
      context.shareClock();
    }
    List<Integer> timestamps = timestamps(union, ArmValue.of(scans.get(0)));
    String zone = requireNonNull(context.session().settings().variables().get("time_zone"));
    Planner planner = context.planner();
    return timestamps.isEmpty() || zone.matches("[-+]\\d+:\\d+")
        ? page
        : new LocalTimePage(
            page,
            timestamps,
            execution ->
                PlanInputFetcher.run(
                    planner, execution, later -> requireNonNull(gather.plan(query, later))));
  }

  /** The positions of the TIMESTAMP columns in its ORDER BY, which the merge sorts by instant. */
  private static List<Integer> timestamps(UnionQuery query, List<ArmValue> first) {
    return query.orderBy().terms().stream()
        .map(term -> position(term.expression(), first))
        .filter(at -> requireNonNull(first.get(at).column()).kind() == TypeKind.TIMESTAMP)
        .toList();
  }

  private static @Nullable Operator choose(
      UnionQuery query, List<Scan> scans, List<byte[]> columns, PlanContext context) {
    List<Draft> drafts =
        scans.stream().map(scan -> new Draft(scan, ArmValue.of(scan), new ArrayList<>())).toList();
    Visibility visibility =
        context
            .session()
            .visibility(
                scans.stream().flatMap(scan -> scan.physicalTables().stream()).toList(),
                RowAccess.CONSISTENT);
    if (!visibility.allowsRounds() || !printAlike(drafts, columns.size()) || !sort(query, drafts)) {
      return null;
    }
    List<UnionAll.Arm> arms = complete(drafts, query.limit(), visibility);
    return arms.stream().allMatch(UnionRule::isUnique)
        ? context.planner().selects().unionRows(new UnionAll(arms, query.limit(), columns))
        : null;
  }

  private static boolean printAlike(List<Draft> drafts, int columns) {
    return drafts.stream().allMatch(draft -> draft.values.size() == columns)
        && IntStream.range(0, columns).allMatch(i -> ArmValue.printAlike(valuesAt(drafts, i)));
  }

  /** Gives each arm the written order, and says whether that could be done. */
  private static boolean sort(UnionQuery query, List<Draft> drafts) {
    for (OrderBy.Term term : query.orderBy().terms()) {
      int position = position(term.expression(), drafts.get(0).values);
      if (position < 0
          || !extend(
              drafts,
              valuesAt(drafts, position).stream()
                  .map(ArmValue::column)
                  .filter(Objects::nonNull)
                  .toList(),
              term.descending())) {
        return false;
      }
    }
    return true;
  }

  /** Which of the result's columns a term names, or -1. They go by the first arm's labels. */
  private static int position(Expression term, List<ArmValue> first) {
    int number = term.position();
    if (number > 0) {
      return number <= first.size() ? number - 1 : -1;
    }
    ColumnName name = term.column();
    int[] named =
        IntStream.range(0, first.size())
            .filter(i -> name != null && first.get(i).label().equalsIgnoreCase(name.name()))
            .toArray();
    return named.length == 1 ? named[0] : -1;
  }

  /** Adds a column of each arm to its order, if every arm has one and they can be merged. */
  private static boolean extend(List<Draft> drafts, List<Column> columns, boolean descending) {
    if (columns.size() < drafts.size() || !ArmValue.sortAlike(columns)) {
      return false;
    }
    List<SortKey> keys =
        IntStream.range(0, drafts.size())
            .mapToObj(i -> key(drafts.get(i).scan, columns.get(i), descending))
            .filter(Objects::nonNull)
            .toList();
    if (keys.size() < drafts.size()) {
      return false;
    }
    IntStream.range(0, drafts.size()).forEach(i -> drafts.get(i).order.add(keys.get(i)));
    return true;
  }

  /** As much of the arms' unique keys as compares between them joins the order that they share. */
  private static List<UnionAll.Arm> complete(
      List<Draft> drafts, Limit limit, Visibility visibility) {
    List<SortKey> written = drafts.get(0).order;
    boolean descending = written.get(written.size() - 1).descending();
    boolean extended = true;
    while (extended) {
      List<Column> next = drafts.stream().flatMap(draft -> tail(draft).limit(1)).toList();
      extended = extend(drafts, next, descending);
    }
    List<UnionAll.Arm> arms = new ArrayList<>();
    for (Draft draft : drafts) {
      Scan scan = draft.scan;
      arms.add(
          new UnionAll.Arm(
              new Scan(
                  scan.select(),
                  scan.table(),
                  scan.parts(),
                  List.copyOf(draft.order),
                  limit,
                  visibility),
              tail(draft)
                  .map(column -> key(scan, column, descending))
                  .filter(Objects::nonNull)
                  .toList()));
    }
    return arms;
  }

  /**
   * What the order lacks of the page key or a ranked order, if it starts like one, or else of the
   * primary key.
   */
  private static Stream<Column> tail(Draft draft) {
    List<Column> sorted = draft.order.stream().map(SortKey::column).toList();
    List<Column> named = draft.scan.table().orderStartingWith(sorted);
    Stream<Column> key =
        !named.isEmpty()
            ? named.stream()
            : draft.scan.parts().get(0).schema().primaryKey().stream()
                .map(draft.scan.table().schema()::column)
                .filter(Objects::nonNull);
    return key.filter(column -> !sorted.contains(column));
  }

  private static boolean isUnique(UnionAll.Arm arm) {
    List<Column> key =
        Stream.concat(arm.scan().order().stream(), arm.tail().stream())
            .map(SortKey::column)
            .toList();
    return arm.scan().parts().stream().allMatch(part -> part.isUnique(key));
  }

  private static @Nullable SortKey key(Scan scan, Column column, boolean descending) {
    return Scan.sortKey(scan.select(), scan.table(), column, descending);
  }

  private static List<ArmValue> valuesAt(List<Draft> drafts, int position) {
    return drafts.stream().map(draft -> draft.values.get(position)).toList();
  }
}
