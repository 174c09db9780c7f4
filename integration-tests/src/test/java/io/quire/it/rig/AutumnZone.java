package io.quire.it.rig;

import java.time.Instant;

/** A fresh server knows no named zones, and only those have an hour that happens twice. */
public final class AutumnZone {
  public static final String NAME = "Test/Autumn";

  /** When its clocks go back from +02:00 to +01:00. */
  public static final long CLOCKS_GO_BACK = Instant.parse("2024-10-27T01:00:00Z").getEpochSecond();

  private AutumnZone() {}

  public static void addTo(MySql server) {
    try (Client client = server.connect("mysql")) {
      client.run(
          "REPLACE INTO time_zone VALUES (90001, 'N')",
          "REPLACE INTO time_zone_name VALUES ('" + NAME + "', 90001)",
          "REPLACE INTO time_zone_transition_type VALUES (90001, 0, 3600, 0, 'W'), (90001, 1, 7200, 1, 'S')",
          "REPLACE INTO time_zone_transition VALUES (90001, %d, 1), (90001, %d, 0)"
              .formatted(CLOCKS_GO_BACK - 200 * 86_400, CLOCKS_GO_BACK));
    }
  }
}
