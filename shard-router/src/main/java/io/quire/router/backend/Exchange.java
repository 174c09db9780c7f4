package io.quire.router.backend;

import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/** One command's reply, taken packet by packet. */
interface Exchange {
  /** Takes a packet other than an error, and says whether it was the reply's last. */
  boolean accept(byte[] payload);

  /** Called once, after the last packet. */
  void finish();

  void fail(Throwable cause);

  /** Whether KILL QUERY may end it. The gateway's own statements must run to their end. */
  default boolean isInterruptible() {
    return false;
  }

  /** Whether the packet that it took last was a row. */
  default boolean isAtRows() {
    return false;
  }

  /** Null unless the reply's reader wants a pause. */
  default @Nullable Future<Void> congestion() {
    return null;
  }
}
