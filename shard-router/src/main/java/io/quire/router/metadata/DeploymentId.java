package io.quire.router.metadata;

import java.security.SecureRandom;
import java.util.OptionalLong;

/**
 * The random number in home that tells this deployment from every other. Its table is a stored
 * format.
 */
public final class DeploymentId {
  public static final String TABLE = OwnNames.PREFIX + "_deployment";

  private DeploymentId() {}

  public static OptionalLong find(AdminConnection home) {
    return home.has(TABLE)
        ? home.rows("SELECT id FROM " + TABLE).stream().mapToLong(row -> row.number(0)).findFirst()
        : OptionalLong.empty();
  }

  /** Of gateways that make one at the same time, all get the first. */
  public static long findOrCreate(AdminConnection home) {
    return find(home)
        .orElseGet(
            () -> {
              home.execute(
                  "CREATE TABLE IF NOT EXISTS "
                      + TABLE
                      + " (only_row INT NOT NULL PRIMARY KEY, id BIGINT NOT NULL) ENGINE=InnoDB");
              home.execute(
                  "INSERT IGNORE INTO %s VALUES (1, %d)"
                      .formatted(TABLE, new SecureRandom().nextLong() >>> 1));
              return find(home).orElseThrow();
            });
  }
}
