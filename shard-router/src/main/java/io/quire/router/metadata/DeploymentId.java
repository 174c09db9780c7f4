package io.quire.router.metadata;

import java.security.SecureRandom;
import java.util.Optional;

/**
 * The random number in home that tells this deployment from every other. Its table is a stored
 * format.
 */
public final class DeploymentId {
  private DeploymentId() {}

  public static Optional<Long> find(AdminConnection home) {
    return new MetadataStore(home).onlyValue(MetadataTable.DEPLOYMENT, "id").map(Long::valueOf);
  }

  public static long findOrCreate(AdminConnection home) {
    return Long.parseLong(
        new MetadataStore(home)
            .onlyValue(
                MetadataTable.DEPLOYMENT,
                "id",
                () -> Long.toString(new SecureRandom().nextLong() >>> 1)));
  }
}
