package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.BatchedRead;
import io.quire.router.engine.Concatenate;
import io.quire.router.engine.Grouping;
import io.quire.router.engine.Joins;
import io.quire.router.engine.LocatedRead;
import io.quire.router.engine.LockingPage;
import io.quire.router.engine.LockingRead;
import io.quire.router.engine.Merge;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.engine.SingleTable;
import io.quire.router.engine.UnionAll;
import io.quire.router.lookup.LookupRead;
import io.quire.router.schema.SortKey;
import io.quire.router.txn.Visibility;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Chooses how a query is answered that each shard can run on its own tables. */
public final class ScanPlanner {
  private final List<SelectRule> rules;

  ScanPlanner(List<SelectRule> rules) {
    this.rules = rules;
  }

  /** One whose operators read each row once, and fetch the warnings of all that they read. */
  public ScanPlanner withoutRules() {
    return new ScanPlanner(List.of());
  }

  /**
   * Prunes a query's tables and resolves its order.
   *
   * @param selectLimit what applies if it has no LIMIT
   */
  public static Scan scan(
      QueryBlock block, Colocation.Split split, Limit selectLimit, PlanContext context) {
    Select select = Select.of(block, split.reference());
    ShardedTable table = split.table();
    if (table.isUnion() && !(select.hints().isEmpty() && select.locking().isEmpty())) {
      throw Errors.unsupported("index hints and locking reads on a union, such as " + table.name());
    }
    Limit limit = Objects.requireNonNullElse(select.limit(), selectLimit);
    Scan whole =
        new Scan(select, table, table.parts(), List.of(), limit, Visibility.LATEST, split.joins());
    OrderResolver resolver = new OrderResolver(whole);
    List<SortKey> written = select.isRowByRow() ? resolver.resolve() : null;
    List<SortKey> order =
        written == null
            ? List.of()
            : Stream.concat(written.stream(), resolver.completion(written).stream()).toList();
    List<TableShard> parts = context.prune(select.tokens(), whole.condition(), table);
    Visibility visibility =
        context
            .session()
            .visibility(whole.over(parts).physicalTables(), RowAccess.of(select.tokens()));
    return new Scan(select, table, parts, order, limit, visibility, split.joins());
  }

  /** Null if the gateway cannot put the tables' answers together by itself. */
  public @Nullable Operator choose(Scan scan, Catalog catalog) {
    Operator chosen = choose(scan);
    if (chosen == null) {
      return null;
    }
    Operator whole = LocatedRead.around(LockingRead.around(chosen, scan), scan);
    // A count that a rule takes reads no rows.
    return scan.table().rule().lookup().isEmpty()
            || (scan.select().isOnlyCounts() && !(chosen instanceof ScanCount))
        ? whole
        : LookupRead.around(
            whole, scan, catalog, fewer -> requireNonNull(withoutRules().choose(fewer)));
  }

  private @Nullable Operator choose(Scan scan) {
    Select select = scan.select();
    Tokens tokens = select.tokens();
    boolean several = scan.parts().size() > 1;
    // Each table, and each round of a rule, would start the same sequence anew.
    boolean seeded = tokens.facts().hasCall(Call::isSeededRandom);
    if (several && seeded) {
      return null;
    }
    boolean merges = select.isRowByRow() && select.orderBy().isEmpty() == scan.order().isEmpty();
    if (several && merges && LockingPage.isWanted(scan)) {
      return LockingPage.plan(scan);
    }
    ScanCount count = select.isOnlyCounts() ? new ScanCount(scan) : null;
    // A bare name in ORDER BY may be ambiguous, which the shards must get to say.
    boolean judgesOrder = !scan.joins().isEmpty() && !select.orderBy().isEmpty();
    Operator ruled =
        seeded
            ? null
            : byRule(
                scan,
                rule ->
                    count != null
                        ? (judgesOrder ? null : rule.count(count))
                        : merges ? rule.rows(scan) : null);
    if (ruled != null) {
      return ruled;
    }
    if (!several) {
      int written =
          scan.order().isEmpty() ? 0 : requireNonNull(new OrderResolver(scan).resolve()).size();
      return new SingleTable(scan, scan.order().subList(written, scan.order().size()));
    }
    Merge distinct = distinct(scan);
    if (distinct != null) {
      return distinct;
    }
    if (count != null || !merges || changesInUnion(scan)) {
      return count;
    }
    return scan.order().isEmpty() && scan.limit().equals(Limit.NONE)
        ? new Concatenate(scan)
        : new Merge(scan);
  }

  private static @Nullable Merge distinct(Scan scan) {
    Select select = scan.select();
    List<SortKey> order =
        select.isDistinct() && select.grouping().isEmpty() && BatchedRead.suits(scan)
            ? new OrderResolver(scan).distinctOrder()
            : null;
    return order == null ? null : new Merge(scan.sortedBy(order));
  }

  /** As {@link SelectRule#groupCounts}, by the first rule that applies. */
  public Operator groupCounts(Scan scan, Grouping by, Operator plain) {
    return Objects.requireNonNullElse(
        byRule(scan, rule -> rule.groupCounts(scan, by, plain)), plain);
  }

  Operator recentCount(Scan scan, Operator exact) {
    return Objects.requireNonNullElse(byRule(scan, rule -> rule.recentCount(scan, exact)), exact);
  }

  @Nullable Operator unionRows(UnionAll union) {
    return byRule(union.arms().get(0).scan(), rule -> rule.unionRows(union));
  }

  private @Nullable Operator byRule(Scan scan, Function<SelectRule, @Nullable Operator> attempt) {
    Operator chosen = null;
    // A rule may insist on an index, and MATCH needs its own.
    if (scan.joins().effect() != Joins.Effect.REPEATS_ROWS
        && !scan.select().tokens().facts().calls("AGAINST")) {
      for (int i = 0; i < rules.size() && chosen == null; i++) {
        chosen = attempt.apply(rules.get(i));
      }
    }
    return chosen;
  }

  /**
   * Such a read is one UNION for each server, which drops leading zeros and converts expressions.
   */
  private static boolean changesInUnion(Scan scan) {
    return scan.visibility() == Visibility.PER_STATEMENT
        && (scan.star(null).stream().anyMatch(field -> field.column().isZeroFilled())
            || !scan.selectsOnlyColumns());
  }
}
