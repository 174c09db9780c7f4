package io.quire.router.config;

import java.util.Optional;

/**
 * What the map says of transactions.
 *
 * @param checksSnapshots whether a read of several servers makes sure that it sees no commit half
 *     done
 * @param idleSeconds how long a client may leave a transaction open without a statement
 * @param shutdownSeconds how long a gateway that is told to stop waits for open transactions
 */
public record TransactionRules(
    boolean checksSnapshots,
    boolean allowsCrossServerWrites,
    int idleSeconds,
    int shutdownSeconds) {
  static final String IDLE = "idle_transaction_seconds";
  static final String SHUTDOWN = "shutdown_seconds";

  private enum Snapshot {
    CHECKED,
    PER_SERVER
  }

  private enum CrossServerWrites {
    ALLOW,
    REFUSE
  }

  static TransactionRules read(Section map) {
    Optional<Section> limits = map.find("limits").map(Section::ofNames);
    return new TransactionRules(
        map.find("snapshot")
            .map(value -> value.choice(Snapshot.class) == Snapshot.CHECKED)
            .orElse(true),
        map.find("cross_server_writes")
            .map(value -> value.choice(CrossServerWrites.class) == CrossServerWrites.ALLOW)
            .orElse(true),
        limits
            .flatMap(section -> section.find(IDLE))
            .map(value -> (int) value.number(1, 86_400))
            .orElse(600),
        limits
            .flatMap(section -> section.find(SHUTDOWN))
            .map(value -> (int) value.number(0, 3_600))
            .orElse(30));
  }
}
