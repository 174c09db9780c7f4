package io.quire.router.jobs;

import io.vertx.core.Future;

/** What {@link Workers} asks of a task's server, so as to spend no thread on a silent one. */
public interface ServerCheck {
  /**
   * Completes when the server has answered, or has had long enough. After a failure, a task's calls
   * to that server must fail at once.
   */
  Future<?> prepare();

  /** Whether a new connection gets no reply for a short while. A refusal is a reply. */
  Future<Boolean> isSilent();
}
