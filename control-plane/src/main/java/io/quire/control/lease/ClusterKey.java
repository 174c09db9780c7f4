package io.quire.control.lease;

import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.Optional;

/**
 * The deployment's secret, in home. With it gateways admit each other, encrypt their messages and
 * sign what they keep in Redis. A stored format.
 */
public final class ClusterKey {

  private static final int BYTES = 32;

  private ClusterKey() {}

  public static Optional<byte[]> find(AdminConnection home) {
    return new MetadataStore(home)
        .onlyValue(MetadataTable.CLUSTER_KEY, "secret")
        .map(HexFormat.of()::parseHex);
  }

  public static byte[] findOrCreate(AdminConnection home) {
    return HexFormat.of()
        .parseHex(
            new MetadataStore(home)
                .onlyValue(
                    MetadataTable.CLUSTER_KEY, "secret", () -> HexFormat.of().formatHex(random())));
  }

  /** A secret that nobody else has. */
  public static byte[] random() {
    byte[] fresh = new byte[BYTES];
    new SecureRandom().nextBytes(fresh);
    return fresh;
  }
}
