package io.quire.gateway.server;

import io.quire.control.lease.GatewayRegistry;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntSupplier;
import java.util.function.LongPredicate;
import java.util.function.LongSupplier;

/**
 * Gives out ids that no other connection in the deployment has: the gateway's number, and then a
 * counter that starts again when it is full. They fit in 31 bits, since some drivers read them
 * signed.
 */
final class ConnectionIds implements LongSupplier {
  private static final long EACH = (1L << 31) / GatewayRegistry.NUMBERS;

  private final IntSupplier number;
  private final LongPredicate inUse;
  private final AtomicLong last = new AtomicLong();

  ConnectionIds(IntSupplier number, LongPredicate inUse) {
    this.number = number;
    this.inUse = inUse;
  }

  @Override
  public long getAsLong() {
    while (true) {
      long id = number.getAsInt() * EACH + last.incrementAndGet() % EACH;
      if (id != 0 && !inUse.test(id)) {
        return id;
      }
    }
  }
}
