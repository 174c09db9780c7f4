package io.quire.router.join;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.planner.RewrittenQuery;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;

/**
 * Runs a {@link JoinPlan} in one snapshot. Each step is an ordinary query, so it is pruned, batched
 * and cached like a client's. Steps that do not need each other's rows share a round.
 *
 * <p>Nothing is given before all is known. After too many rows, a short page or any warning, the
 * statement is gathered.
 *
 * @param asksEachOnce whether no server gets more than one statement, and so may need no
 *     transaction
 */
record LookupJoin(
    LookupJoinRule rule,
    Statement query,
    Set<Server> servers,
    boolean asksEachOnce,
    Visibility visibility,
    Planner planner)
    implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    if (execution.transactions().hasLockedTables() || !rule.isWorthTrying()) {
      return gather(execution, sink);
    }
    return (asksEachOnce ? atOnce(execution) : inSnapshot(execution))
        .compose(
            rows -> {
              if (rows.isPresent() && rows.get().give(sink)) {
                return Future.succeededFuture(Ok.NOTHING);
              }
              rule.noteMiss();
              return gather(execution, sink);
            });
  }

  private Future<Ok> gather(Execution execution, RowSink sink) {
    return PlanInputFetcher.run(
            planner, execution, context -> requireNonNull(rule.gather().plan(query, context)))
        .compose(
            plan -> {
              execution.noteStrategy(plan.name());
              return plan.run(execution, sink);
            });
  }

  private Future<Optional<JoinedRows>> atOnce(Execution execution) {
    return execution
        .transactions()
        .reads()
        .readAtOnce(
            servers,
            execution.settings(),
            visibility,
            connections -> rounds(new JoinedRows(rule.steps()), connections, execution))
        .compose(read -> read == null ? inSnapshot(execution) : Future.succeededFuture(read));
  }

  private Future<Optional<JoinedRows>> inSnapshot(Execution execution) {
    return checksOwnSnapshots(execution) ? withCheck(execution) : afterCheck(execution);
  }

  private boolean checksOwnSnapshots(Execution execution) {
    return servers.size() > 1
        && visibility == Visibility.SNAPSHOT
        && execution.catalog().map().transactions().checksSnapshots()
        && execution.transactions().isPlainAutocommit(execution.settings());
  }

  private Future<Optional<JoinedRows>> afterCheck(Execution execution) {
    return execution
        .transactions()
        .reads()
        .read(
            servers,
            execution.settings(),
            visibility,
            connections -> rounds(new JoinedRows(rule.steps()), connections, execution));
  }

  /** The first step goes out with the check of the snapshots. If that fails, all starts again. */
  private Future<Optional<JoinedRows>> withCheck(Execution execution) {
    boolean[] sound = {false};
    return execution
        .transactions()
        .reads()
        .readWhileChecking(
            servers,
            execution.settings(),
            (connections, agreed) -> {
              Future<Optional<JoinedRows>> read =
                  Steps.attempt(() -> rounds(new JoinedRows(rule.steps()), connections, execution));
              return Future.join(agreed.onSuccess(agree -> sound[0] = agree), read)
                  .map(ignored -> read.result());
            })
        .compose(read -> sound[0] ? Future.succeededFuture(read) : afterCheck(execution));
  }

  private Future<Optional<JoinedRows>> rounds(
      JoinedRows rows, Connections connections, Execution execution) {
    List<JoinStep> steps = rule.steps().steps();
    int known = rows.steps();
    List<JoinStep> round =
        steps.stream()
            .skip(known)
            .takeWhile(
                step -> step.matches().stream().allMatch(each -> each.other().step() < known))
            .toList();
    if (round.isEmpty()) {
      return Future.succeededFuture(Optional.of(rows));
    }
    return Steps.together(round, step -> read(step, rows, connections, execution))
        .compose(
            answers ->
                answers.stream().allMatch(answer -> answer.isPresent() && rows.add(answer.get()))
                    ? rounds(rows, connections, execution)
                    : Future.succeededFuture(Optional.empty()));
  }

  /** Empty after a warning, which one MySQL might not raise, or not as often. */
  private Future<Optional<StepRows>> read(
      JoinStep step, JoinedRows rows, Connections connections, Execution execution) {
    List<String> conditions = new ArrayList<>();
    boolean none = false;
    for (JoinStep.Match match : step.matches()) {
      Set<BigDecimal> keys = rows.values(match.other());
      none |= keys.isEmpty();
      conditions.add(step.hidden().get(match.hidden()) + " IN (" + list(keys, step) + ")");
    }
    // Even without partners, the result needs this table's columns.
    byte[] sql = step.sql(query.text(), conditions, none ? new Limit(0, 0) : step.rows());
    StepRows answer = new StepRows(step);
    Execution own = execution.seeing(visibility).on(connections);
    Future<Ok> reply =
        step.table() == null
            ? own.readOne(own.home(), visibility, home -> home.query(sql, answer))
            : operator(sql).run(own, answer);
    return reply.map(ok -> ok.warnings() == 0 ? Optional.of(answer) : Optional.empty());
  }

  /** A list's length is part of its fingerprint, so the last key is repeated up to a round one. */
  private static String list(Set<BigDecimal> keys, JoinStep step) {
    List<String> list = new ArrayList<>();
    keys.forEach(key -> list.add(key.toPlainString()));
    if (list.isEmpty()) {
      return "0";
    }
    int unit = step.table() == null ? 1 : Math.max(1, Integer.highestOneBit(list.size()) / 4);
    while (list.size() % unit != 0) {
      list.add(list.get(list.size() - 1));
    }
    return String.join(",", list);
  }

  private Operator operator(byte[] sql) {
    Tokens tokens = query.text();
    return new RewrittenQuery(
        planner, new SqlBuilder(tokens).add(sql).fragment(), tokens.dialect());
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    List<JoinStep> steps = rule.steps().steps();
    JoinStep first = steps.get(0);
    Execution own = execution.seeing(visibility);
    Future<ExplainNode> start =
        first.table() == null
            ? Future.succeededFuture(describe(first))
            : operator(first.sql(query.text(), List.of(), first.rows())).describe(own);
    return start.map(
        node -> {
          List<ExplainNode> children = new ArrayList<>(List.of(node));
          steps.stream().skip(1).map(this::describe).forEach(children::add);
          return new ExplainNode("LookupJoin, or Gather if the rows are many", children);
        });
  }

  private ExplainNode describe(JoinStep step) {
    Tokens tokens = query.text();
    List<String> conditions =
        step.matches().stream()
            .map(each -> step.hidden().get(each.hidden()) + " IN (...)")
            .toList();
    String kind = step.kind().name().toLowerCase(Locale.ROOT).replace('_', ' ');
    return ExplainNode.sql(
        kind + (step.table() == null ? ", in home: " : ": "),
        step.sql(tokens, conditions, step.rows()),
        tokens.dialect().charset());
  }
}
