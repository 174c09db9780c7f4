package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.statement.Statement;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;

/**
 * All the waiting and changing that the {@link Planner} does not do. It fetches the inputs that an
 * attempt lacked and has it try again, and then readies the execution for the plan. Most statements
 * need no input, and are planned at the first attempt.
 */
public final class PlanInputFetcher {
  /** Each attempt gets past another kind of input, so only a fault could come near this. */
  private static final int MOST_ATTEMPTS = 100;

  private PlanInputFetcher() {}

  /** The plan of a statement, for this execution to run. */
  public static Future<Operator> plan(Planner planner, Statement statement, Execution execution) {
    Limit selectLimit = execution.takeSelectLimit();
    return complete(
        planner,
        inputs ->
            planner.plan(
                statement, execution.catalog(), SessionView.of(execution, selectLimit), inputs),
        execution,
        Inputs.NONE,
        MOST_ATTEMPTS);
  }

  /** For a part of a plan that can only be made while its statement runs. */
  public static <T> Future<T> run(
      Planner planner, Execution execution, Function<PlanContext, T> planning) {
    return complete(
        planner,
        inputs ->
            new PlanContext(
                    planner, execution.catalog(), SessionView.of(execution, Limit.NONE), inputs)
                .attempt(planning),
        execution,
        Inputs.NONE,
        MOST_ATTEMPTS);
  }

  private static <T> Future<T> complete(
      Planner planner,
      Function<Inputs, PlanResult<T>> attempt,
      Execution execution,
      Inputs inputs,
      int attemptsLeft) {
    PlanResult<T> result;
    try {
      result = attempt.apply(inputs);
    } catch (SqlError refusal) {
      return Future.failedFuture(refusal);
    }
    if (result instanceof PlanResult.Ready<T> ready) {
      if (ready.sharesClock()) {
        execution.stopClock();
      }
      return Future.succeededFuture(ready.plan());
    }
    List<Input<?>> missing = ((PlanResult.Incomplete<T>) result).missing();
    if (attemptsLeft == 0) {
      return Future.failedFuture(
          new IllegalStateException(
              "Planning never stops asking for " + missing.get(0).getClass()));
    }
    AtomicReference<Inputs> known = new AtomicReference<>(inputs);
    return Steps.inTurn(
            missing,
            input ->
                planner
                    .answers()
                    .fetch(input, requireNonNull(known.get()), execution)
                    .onSuccess(known::set))
        .compose(
            ignored ->
                complete(
                    planner, attempt, execution, requireNonNull(known.get()), attemptsLeft - 1));
  }
}
