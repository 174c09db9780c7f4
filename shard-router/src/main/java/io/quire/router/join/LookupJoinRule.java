package io.quire.router.join;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.engine.Operator;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.QueryRule;
import io.quire.router.planner.SessionView;
import io.quire.router.txn.Visibility;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Gives each statement of one fingerprint its {@link LookupJoin}. Any thread may use it. */
public final class LookupJoinRule implements QueryRule {
  /** After a join that had to be gathered so many are not tried, which bounds the wasted work. */
  private static final int SKIPPED_AFTER_MISS = 16;

  private final JoinPlan plan;
  private final List<PhysicalTable> mapped;
  private final boolean mayFitOneServer;
  private final QueryRule gather;
  private final AtomicInteger toSkip = new AtomicInteger();

  /**
   * Takes what planning has found.
   *
   * @param mapped the physical tables of all that the map has of the statement's
   * @param mayFitOneServer whether constants may bring each sharded partner down to one table
   * @param gather plans the statement if its rows are not few
   */
  public LookupJoinRule(
      JoinPlan plan, List<PhysicalTable> mapped, boolean mayFitOneServer, QueryRule gather) {
    this.plan = plan;
    this.mapped = mapped;
    this.mayFitOneServer = mayFitOneServer;
    this.gather = gather;
  }

  /** As {@link #bind}, unless one server may be able to run the statement whole. */
  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    List<Server> first = serversOfFirst(query.text(), context);
    boolean beside = !readsHome() || first.contains(context.catalog().map().home().server());
    return mayFitOneServer && first.size() == 1 && beside ? null : bind(query, first, context);
  }

  /** Null if the session's reads cannot take several rounds, or its results are not usual. */
  public @Nullable Operator bind(Statement query, PlanContext context) {
    return bind(query, serversOfFirst(query.text(), context), context);
  }

  private @Nullable Operator bind(Statement query, List<Server> first, PlanContext context) {
    SessionView session = context.session();
    Visibility visibility = session.reads().visibility(mapped, readsHome(), RowAccess.CONSISTENT);
    if (!visibility.allowsRounds()
        || session.hasReservedConnection()
        || !session.selectLimit().equals(Limit.NONE)
        || session.settings().variables().hasWideResults()) {
      return null;
    }
    if (query.facts().readsClock()) {
      context.shareClock();
    }
    List<Server> asked = new ArrayList<>(first);
    for (JoinStep step : plan.steps().subList(1, plan.steps().size())) {
      ShardedTable table = step.table();
      if (table == null) {
        asked.add(context.catalog().map().home().server());
      } else {
        table.parts().forEach(part -> asked.add(part.server()));
      }
    }
    Set<Server> servers = new HashSet<>(asked);
    boolean asksEachOnce =
        servers.size() == asked.size()
            && plan.steps().stream()
                .map(JoinStep::table)
                .allMatch(table -> table == null || table.rule().lookup().isEmpty())
            && first.size() == 1
            && plan.steps().stream().skip(1).allMatch(step -> step.table() == null);
    return new LookupJoin(this, query, servers, asksEachOnce, visibility, context.planner());
  }

  private boolean readsHome() {
    return plan.steps().stream().anyMatch(step -> step.table() == null);
  }

  /** One for each table that the first step asks. */
  private List<Server> serversOfFirst(Tokens query, PlanContext context) {
    JoinStep first = plan.steps().get(0);
    ShardedTable table = first.table();
    if (table == null) {
      return List.of(context.catalog().map().home().server());
    }
    Condition filter =
        new Condition.All(
            first.filters().stream().map(span -> new Expression(query, span).condition()).toList());
    return context.prune(query, filter, table).stream().map(TableShard::server).toList();
  }

  JoinPlan steps() {
    return plan;
  }

  QueryRule gather() {
    return gather;
  }

  boolean isWorthTrying() {
    return toSkip.get() <= 0 || toSkip.getAndDecrement() <= 0;
  }

  void noteMiss() {
    toSkip.set(SKIPPED_AFTER_MISS);
  }
}
