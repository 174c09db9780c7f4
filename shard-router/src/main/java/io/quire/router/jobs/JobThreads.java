package io.quire.router.jobs;

import java.util.concurrent.ThreadFactory;

/**
 * Threads for a background job, which never keep the process alive.
 *
 * @param disconnect closes the connection that the job keeps. The job of an earlier map ends while
 *     the gateway goes on, so its thread must do that as it goes.
 */
public record JobThreads(String name, Runnable disconnect) implements ThreadFactory {
  public JobThreads(String name) {
    this(name, () -> {});
  }

  @Override
  public Thread newThread(Runnable work) {
    Thread thread =
        new Thread(
            () -> {
              try {
                work.run();
              } finally {
                disconnect.run();
              }
            },
            name);
    thread.setDaemon(true);
    return thread;
  }
}
