package io.quire.router.lease;

import io.quire.router.admin.AdminConnection;
import io.quire.router.admin.OwnNames;
import java.security.SecureRandom;
import java.util.HexFormat;

/** The secret in home with which gateways seal what they send each other. A stored format. */
public final class ClusterKey {
  static final String TABLE = OwnNames.PREFIX + "_cluster_key";
  private static final int BYTES = 32;

  private ClusterKey() {}

  /** Of gateways that make one at the same time, all get the first. */
  public static byte[] findOrCreate(AdminConnection home) {
    byte[] fresh = new byte[BYTES];
    new SecureRandom().nextBytes(fresh);
    home.execute(
        "CREATE TABLE IF NOT EXISTS "
            + TABLE
            + " (only_row INT NOT NULL PRIMARY KEY, secret CHAR(64) CHARACTER SET ascii NOT NULL) ENGINE=InnoDB");
    home.execute(
        "INSERT IGNORE INTO %s (only_row, secret) VALUES (1, '%s')"
            .formatted(TABLE, HexFormat.of().formatHex(fresh)));
    return HexFormat.of().parseHex(home.value("SELECT secret FROM " + TABLE));
  }
}
