package io.quire.router.slowlog;

import io.vertx.core.Future;
import java.util.List;

/** Keeps the latest slow statements. Any event loop may call it, so it never blocks. */
public interface SlowStore {
  /** How many entries a store keeps. */
  int CAPACITY = 200;

  /** Never fails: a store that is out of reach loses the entry or keeps it elsewhere. */
  void add(SlowStatement statement);

  /** Newest first. The future may complete on any thread. */
  Future<List<SlowStatement>> latest();
}
