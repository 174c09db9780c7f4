package io.quire.router.jobs;

import io.quire.protocol.error.Errors;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/**
 * A thread's wait for a server. The thread is parked on this object, which is how {@link Workers}
 * learns whom a task is waiting for.
 */
public final class ServerWait {
  private final Supplier<Future<Boolean>> silence;

  private ServerWait(Supplier<Future<Boolean>> silence) {
    this.silence = silence;
  }

  /**
   * As {@link Scheduler#await}.
   *
   * @param isSilent finds out whether that server answers nobody, as opposed to being at work
   */
  public static <T> T await(Future<T> reply, Supplier<Future<Boolean>> isSilent) {
    if (Context.isOnEventLoopThread()) {
      throw new IllegalStateException("An event loop must not wait");
    }
    Thread thread = Thread.currentThread();
    ServerWait wait = new ServerWait(isSilent);
    reply.onComplete(ignored -> LockSupport.unpark(thread));
    while (!reply.isComplete() && !thread.isInterrupted()) {
      LockSupport.park(wait);
    }
    if (thread.isInterrupted()) {
      throw Errors.interrupted();
    }
    if (reply.succeeded()) {
      return reply.result();
    }
    throw reply.cause() instanceof RuntimeException thrown
        ? thrown
        : Errors.internal(reply.cause());
  }

  /** Whether the thread is waiting, and still in the same wait once its server is found silent. */
  static Future<Boolean> isInVain(Thread thread) {
    return LockSupport.getBlocker(thread) instanceof ServerWait wait
        ? wait.silence.get().map(silent -> silent && wait.equals(LockSupport.getBlocker(thread)))
        : Future.succeededFuture(false);
  }
}
