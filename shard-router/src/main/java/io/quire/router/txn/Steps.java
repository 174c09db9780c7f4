package io.quire.router.txn;

import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Runs asynchronous steps in turn or together. */
public final class Steps {
  private Steps() {}

  /** Runs each step after the one before has succeeded. */
  public static <T> Future<Void> inTurn(Iterable<T> items, Function<T, Future<?>> step) {
    Promise<Void> done = Promise.promise();
    resume(items.iterator(), step, done);
    return done.future();
  }

  /** Runs a step again and again while a condition holds, each time after it has succeeded. */
  public static Future<Void> repeat(BooleanSupplier condition, Supplier<Future<?>> step) {
    Iterator<Boolean> rounds =
        Stream.generate(condition::getAsBoolean).takeWhile(go -> go).iterator();
    Promise<Void> done = Promise.promise();
    resume(rounds, ignored -> step.get(), done);
    return done.future();
  }

  /**
   * The results in order, or the first failure. It waits for every step even then, so that no
   * connection is given back while a reply is still on its way.
   */
  public static <T, R> Future<List<R>> together(Collection<T> items, Function<T, Future<R>> step) {
    List<Future<R>> started = items.stream().map(item -> attempt(() -> step.apply(item))).toList();
    return Future.join(started).map(ignored -> started.stream().map(Future::result).toList());
  }

  /** Turns what a step throws into its failure. */
  public static <T> Future<T> attempt(Supplier<Future<T>> step) {
    try {
      return step.get();
    } catch (RuntimeException e) {
      return Future.failedFuture(e);
    }
  }

  // A loop, since a long chain of steps that complete at once would overflow the stack.
  private static <T> void resume(
      Iterator<T> items, Function<T, Future<?>> step, Promise<Void> done) {
    while (items.hasNext()) {
      Future<Void> next = attempt(() -> step.apply(items.next()).mapEmpty());
      if (!next.succeeded()) {
        next.onComplete(ignored -> resume(items, step, done), done::fail);
        return;
      }
    }
    done.complete();
  }
}
