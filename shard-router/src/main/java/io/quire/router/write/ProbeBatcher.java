package io.quire.router.write;

import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Steps;
import io.quire.router.write.KeyProbe.Finding;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;

/**
 * Lets the small writes of one event loop share a probe, whose cost lies mostly in opening its
 * tables. Those that come while one is under way go together in the next, and none waits for more
 * to come. If that meets anything, each asks again alone.
 */
final class ProbeBatcher {
  private static final int MOST_VALUES_EACH = 16;

  private record Request(KeyProbe probe, List<KeyValue> values, Promise<Finding> finding) {
    Future<Finding> alone() {
      return Steps.attempt(() -> probe.any(values)).andThen(finding);
    }
  }

  /** Has each table with a probe under way. A client has at most one request. */
  private final IdentityHashMap<ShardedTable, List<Request>> waiting = new IdentityHashMap<>();

  /** As {@link KeyProbe#any}, for values of one table. The probe starts after this call. */
  static Future<Finding> any(Execution execution, List<KeyValue> values) {
    KeyProbe probe = new KeyProbe(execution);
    if (values.isEmpty() || values.size() > MOST_VALUES_EACH) {
      return probe.any(values);
    }
    ProbeBatcher batcher = execution.context().get(ProbeBatcher.class);
    if (batcher == null) {
      batcher = new ProbeBatcher();
      execution.context().put(ProbeBatcher.class, batcher);
    }
    Request request = new Request(probe, values, Promise.promise());
    batcher.add(values.get(0).key().table(), request);
    return request.finding.future();
  }

  private void add(ShardedTable table, Request request) {
    List<Request> queue = waiting.get(table);
    if (queue == null) {
      send(table, List.of(request));
    } else {
      queue.add(request);
    }
  }

  private void send(ShardedTable table, List<Request> requests) {
    List<Request> later = new ArrayList<>();
    waiting.put(table, later);
    (requests.size() == 1 ? requests.get(0).alone() : together(requests))
        .onComplete(
            ignored -> {
              if (later.isEmpty()) {
                waiting.remove(table);
              } else {
                send(table, later);
              }
            });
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
