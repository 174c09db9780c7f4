package io.quire.router.write.unique;

import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Steps;
import io.quire.router.write.unique.KeyProbe.Finding;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Lets one event loop's small writes of a table share a probe, which costs about as much for ten
 * values as for one. Requests that come while a probe is under way go together in the next. That
 * also waits a moment for the writes that have been sent already, so a lone writer never waits. If
 * it meets anything, each asks again alone.
 */
final class ProbeBatcher {
  private static final int MOST_VALUES_EACH = 16;

  /** A write that takes longer may be waiting for a lock, even for that of a request's row. */
  private static final int MOST_WAIT_MILLIS = 10;

  private record Request(KeyProbe probe, List<KeyValue> values, Promise<Finding> finding) {
    Future<Finding> alone() {
      return Steps.attempt(() -> probe.any(values)).andThen(finding);
    }
  }

  /** Has each table with a request, a probe under way or a write that is about to ask. */
  private final IdentityHashMap<ShardedTable, Queue> queues = new IdentityHashMap<>();

  /** As {@link KeyProbe#any}, for values of one table. The probe starts after this call. */
  static Future<Finding> any(Execution execution, List<KeyValue> values) {
    KeyProbe probe = new KeyProbe(execution);
    if (!mayShare(values)) {
      return probe.any(values);
    }
    Request request = new Request(probe, values, Promise.promise());
    Queue queue = queueFor(execution, values);
    queue.requests.add(request);
    queue.stopExpecting(execution);
    return request.finding.future();
  }

  /** Runs a write that will ask for these values as soon as its rows are stored. */
  static <T> Future<T> expecting(
      Execution execution, List<KeyValue> values, Supplier<Future<T>> write) {
    if (!mayShare(values)) {
      return write.get();
    }
    Queue queue = queueFor(execution, values);
    queue.expected.add(execution);
    return Steps.attempt(write).andThen(ignored -> queue.stopExpecting(execution));
  }

  private static boolean mayShare(List<KeyValue> values) {
    return !values.isEmpty() && values.size() <= MOST_VALUES_EACH;
  }

  private static Queue queueFor(Execution execution, List<KeyValue> values) {
    Context context = execution.context();
    ProbeBatcher batcher = context.get(ProbeBatcher.class);
    if (batcher == null) {
      batcher = new ProbeBatcher();
      context.put(ProbeBatcher.class, batcher);
    }
    return batcher.queueFor(values.get(0).key().table(), context.owner());
  }

  private Queue queueFor(ShardedTable table, Vertx vertx) {
    return queues.computeIfAbsent(table, absent -> new Queue(table, vertx));
  }

  /** A client is in each of its collections at most once. */
  private final class Queue {
    private static final long NO_TIMER = -1;

    private final ShardedTable table;
    private final Vertx vertx;
    private final List<Request> requests = new ArrayList<>();
    private final Set<Execution> expected = Collections.newSetFromMap(new IdentityHashMap<>());

    /** Those that were expected when the next probe could first have been sent. */
    private final Set<Execution> awaited = Collections.newSetFromMap(new IdentityHashMap<>());

    private long timer = NO_TIMER;
    private boolean probing;

    Queue(ShardedTable table, Vertx vertx) {
      this.table = table;
      this.vertx = vertx;
    }

    void stopExpecting(Execution execution) {
      expected.remove(execution);
      awaited.remove(execution);
      advance();
    }

    private void advance() {
      if (probing || !awaited.isEmpty()) {
        return;
      }
      if (requests.isEmpty()) {
        if (expected.isEmpty()) {
          queues.remove(table, this);
        }
      } else if (timer == NO_TIMER && !expected.isEmpty()) {
        awaited.addAll(expected);
        timer = vertx.setTimer(MOST_WAIT_MILLIS, ignored -> giveUpWaiting());
      } else {
        send();
      }
    }

    /** A write that is held up delays only one probe. */
    private void giveUpWaiting() {
      awaited.forEach(expected::remove);
      awaited.clear();
      advance();
    }

    private void send() {
      vertx.cancelTimer(timer);
      timer = NO_TIMER;
      probing = true;
      List<Request> sent = List.copyOf(requests);
      requests.clear();
      (sent.size() == 1 ? sent.get(0).alone() : together(sent))
          .onComplete(
              ignored -> {
                probing = false;
                advance();
              });
    }
  }

  private static Future<Finding> together(List<Request> requests) {
    List<KeyValue> all = requests.stream().flatMap(request -> request.values.stream()).toList();
    return Steps.attempt(() -> requests.get(0).probe.any(all))
        .andThen(
            outcome -> {
              for (Request request : requests) {
                if (outcome.result() == Finding.ABSENT) {
                  request.finding.complete(Finding.ABSENT);
                } else {
                  request.alone();
                }
              }
            });
  }
}
