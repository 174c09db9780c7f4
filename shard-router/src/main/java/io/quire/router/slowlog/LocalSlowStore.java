package io.quire.router.slowlog;

import io.vertx.core.Future;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** The slow statements of this gateway, in its memory. */
public final class LocalSlowStore implements SlowStore {
  private final Deque<SlowStatement> entries = new ArrayDeque<>();

  @Override
  public synchronized void add(SlowStatement statement) {
    entries.addFirst(statement);
    if (entries.size() > CAPACITY) {
      entries.removeLast();
    }
  }

  @Override
  public synchronized Future<List<SlowStatement>> latest() {
    return Future.succeededFuture(List.copyOf(entries));
  }
}
