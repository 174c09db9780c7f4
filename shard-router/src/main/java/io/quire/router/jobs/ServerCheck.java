package io.quire.router.jobs;

import io.vertx.core.Future;

/** What a task needs of its servers before it is worth a thread. */
@FunctionalInterface
public interface ServerCheck {
  /** Succeeds once they have answered. It does not block. Its failure is the task's failure. */
  Future<?> prepare();
}
