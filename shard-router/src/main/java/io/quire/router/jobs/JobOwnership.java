package io.quire.router.jobs;

/**
 * Which background jobs fall to this gateway. That only saves work: every job must also be right
 * when two gateways do it at once.
 */
public interface JobOwnership {
  /** For a gateway that knows of no others. */
  JobOwnership ALL = job -> true;

  /**
   * Answers at once, on any thread. A job has the same name on every gateway. To ask is also to
   * offer to do it: ask every two seconds or sooner, and stop asking to leave it to the others.
   */
  boolean isMine(String job);
}
