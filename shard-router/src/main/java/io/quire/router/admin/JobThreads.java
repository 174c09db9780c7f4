package io.quire.router.admin;

import java.util.concurrent.ThreadFactory;

/**
 * Threads for a background job that keeps a connection. The job of an earlier map ends while the
 * gateway goes on, so its thread must close that connection as it goes.
 */
public record JobThreads(String name, Runnable disconnect) implements ThreadFactory {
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
