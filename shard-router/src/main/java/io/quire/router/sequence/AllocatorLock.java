package io.quire.router.sequence;

import io.quire.protocol.error.Errors;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.NamedLock;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A named lock in home that a gateway keeps while it may hold blocks. It ends with the gateway's
 * connection, so the others can tell whether it is safe to start a table's ids anew.
 */
final class AllocatorLock {
  private static final int SLOTS = 256;

  private AllocatorLock() {}

  static void take(AdminConnection home) {
    for (int slot = 0; slot < SLOTS; slot++) {
      if (lock(slot).tryAcquire(home, 0) != null) {
        return;
      }
    }
    throw Errors.overLimit(SLOTS + " gateways that generate ids", "Stop some of them.");
  }

  /** Whether no other connection than this one has a slot. */
  static boolean isAlone(AdminConnection home) {
    return home.value(
            IntStream.range(0, SLOTS)
                .mapToObj(slot -> "NOT " + lock(slot).isHeldByOtherSql())
                .collect(Collectors.joining(" AND ", "SELECT ", "")))
        .equals("1");
  }

  private static NamedLock lock(int slot) {
    return new NamedLock("CONCAT('quire.ids." + slot + ".', LEFT(SHA2(DATABASE(), 224), 40))");
  }
}
