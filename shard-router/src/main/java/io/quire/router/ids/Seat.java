package io.quire.router.ids;

import io.quire.router.admin.AdminConnection;
import io.quire.router.error.Errors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A named lock in home that a gateway keeps while it may hold blocks. It ends with the gateway's
 * connection, so the others can tell whether it is safe to start a table's ids anew.
 */
final class Seat {
  private static final int SEATS = 256;

  private Seat() {}

  static void take(AdminConnection home) {
    for (int seat = 0; seat < SEATS; seat++) {
      if (home.value("SELECT GET_LOCK(" + name(seat) + ", 0)").equals("1")) {
        return;
      }
    }
    throw Errors.overLimit(SEATS + " gateways that generate ids", "Stop some of them.");
  }

  /** Whether no other connection than this one has a seat. */
  static boolean isAlone(AdminConnection home) {
    return home.value(
            IntStream.range(0, SEATS)
                .mapToObj(
                    seat -> "COALESCE(IS_USED_LOCK(" + name(seat) + ") = CONNECTION_ID(), TRUE)")
                .collect(Collectors.joining(" AND ", "SELECT ", "")))
        .equals("1");
  }

  private static String name(int seat) {
    return "CONCAT('quire.ids." + seat + ".', LEFT(SHA2(DATABASE(), 224), 40))";
  }
}
