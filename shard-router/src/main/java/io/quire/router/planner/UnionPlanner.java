package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.UnionQuery;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.UnionAll;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Offers the rules a page of a UNION ALL, if its arms' rows can be merged as they are. */
public record UnionPlanner(PushdownPlanner planner, Execution execution) {
  /** An arm whose order is being worked out. */
  private record Draft(Scan scan, List<ArmValue> values, List<SortKey> order) {}

  /**
   * A page as a rule has planned it.
   *
   * @param timestamps the positions of the TIMESTAMP columns in its ORDER BY, which it sorts by
   *     instant
   */
  public record Page(Operator operator, List<Integer> timestamps) {}

  /**
   * Empty if the statement must be gathered.
   *
   * @param columns those that MySQL gave for it, having found it valid
   */
  public Future<Optional<Page>> plan(Tokens tokens, List<byte[]> columns) {
    UnionQuery query = UnionQuery.of(tokens.queries().root());
    if (query == null) {
      return Future.succeededFuture(Optional.empty());
    }
    return Steps.together(query.arms(), this::scan)
        .map(
            scans ->
                Optional.ofNullable(
                    scans.stream().allMatch(Optional::isPresent)
                        ? choose(query, scans.stream().map(Optional::orElseThrow).toList(), columns)
                        : null));
  }

  private Future<Optional<Scan>> scan(QueryBlock arm) {
    Tokens alone =
        Lexer.lex(new SqlBuilder(arm.tokens()).add(arm.span()).build(), arm.tokens().dialect());
    return planner
        .scan(QueryBlock.parse(alone, 0), Limit.NONE, execution)
        .map(scan -> scan.filter(each -> each.joins().isEmpty() && each.select().isRowByRow()));
  }

  private @Nullable Page choose(UnionQuery query, List<Scan> scans, List<byte[]> columns) {
    List<Draft> drafts =
        scans.stream().map(scan -> new Draft(scan, ArmValue.of(scan), new ArrayList<>())).toList();
    Visibility visibility =
        execution.visibility(
            scans.stream().flatMap(scan -> scan.physicalTables().stream()).toList(),
            RowAccess.CONSISTENT);
    if (!visibility.allowsRounds() || !printAlike(drafts, columns.size()) || !sort(query, drafts)) {
      return null;
    }
    Draft first = drafts.get(0);
    List<Integer> timestamps =
        query.orderBy().terms().stream()
            .map(term -> position(term.expression(), first.values))
            .filter(
                at -> requireNonNull(first.values.get(at).column()).kind() == TypeKind.TIMESTAMP)
            .toList();
    List<UnionAll.Arm> arms = complete(drafts, query.limit(), visibility);
    if (!arms.stream().allMatch(UnionPlanner::isUnique)) {
      return null;
    }
    Operator chosen = planner.selects().unionRows(new UnionAll(arms, query.limit(), columns));
    if (chosen == null) {
      return null;
    }
    scans.forEach(
        scan -> PushdownPlanner.shareClock(scan.select().tokens(), scan.table(), execution));
    return new Page(chosen, timestamps);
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

  /** What the order lacks of the page key, if it starts like that, or else of the primary key. */
  private static Stream<Column> tail(Draft draft) {
    List<Column> sorted = draft.order.stream().map(SortKey::column).toList();
    List<Column> pageKey = draft.scan.table().pageKey();
    Stream<Column> key =
        Collections.indexOfSubList(pageKey, sorted) == 0
            ? pageKey.stream()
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
