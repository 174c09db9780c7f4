package io.quire.control.lease;

import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.OwnNames;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Optional;

/**
 * The deployment's secret, in home. With it gateways admit each other, seal their messages and sign
 * what they keep in Redis. A stored format.
 */
public final class ClusterKey {
  static final String TABLE = OwnNames.PREFIX + "_cluster_key";
  private static final int BYTES = 32;

  private ClusterKey() {}

  public static Optional<byte[]> find(AdminConnection home) {
    return home.has(TABLE)
        ? home.rows("SELECT secret FROM " + TABLE).stream()
            .map(row -> HexFormat.of().parseHex(row.text(0)))
            .findFirst()
        : Optional.empty();
  }

  /** Of gateways that make one at the same time, all get the first. */
  public static byte[] findOrCreate(AdminConnection home) {
    return find(home).orElseGet(() -> create(home));
  }

  /** A secret that nobody else has. */
  public static byte[] random() {
    byte[] fresh = new byte[BYTES];
    new SecureRandom().nextBytes(fresh);
    return fresh;
  }

  private static byte[] create(AdminConnection home) {
    home.execute(
        "CREATE TABLE IF NOT EXISTS "
            + TABLE
            + " (only_row INT NOT NULL PRIMARY KEY, secret CHAR(64) CHARACTER SET ascii NOT NULL) ENGINE=InnoDB");
    home.execute(
        "INSERT IGNORE INTO %s (only_row, secret) VALUES (1, '%s')"
            .formatted(TABLE, HexFormat.of().formatHex(random())));
    return find(home).orElseThrow();
  }
}
