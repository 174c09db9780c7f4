package io.quire.counter.cache;

import io.quire.control.lease.ClusterKey;
import io.quire.counter.query.Versions;
import io.quire.protocol.wire.Signer;
import io.quire.router.config.Database;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.DeploymentId;
import io.vertx.core.Vertx;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * What keeps deployments apart that share a Redis.
 *
 * @param deployment outlasts a failover, so that gateways started before and after it share their
 *     entries. A copy of the deployment has the same, but never the same versions.
 * @param servers tells a deployment from its copies, for entries that no version is read for
 * @param signer keeps whoever can write to Redis from deciding an answer
 */
record Identity(Digest deployment, Digest servers, Signer signer) {
  /** For entries that never leave the process. */
  static final Identity PRIVATE =
      new Identity(Digest.of(List.of()), Digest.of(List.of()), signer(ClusterKey.random()));

  /** Raise it when an entry's meaning changes, so that gateways of two releases share none. */
  private static final String FORMAT = "2";

  /** Blocks. */
  static Identity read(Vertx vertx, ShardMap map) {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      AdminConnection home = connections.to(map.home());
      long id =
          map.readOnly() ? DeploymentId.find(home).orElse(0L) : DeploymentId.findOrCreate(home);
      Signer signer =
          signer(
              map.readOnly()
                  ? ClusterKey.find(home).orElseGet(ClusterKey::random)
                  : ClusterKey.findOrCreate(home));
      // Gateways with different secrets would only overwrite each other's entries.
      String keyName = HexFormat.of().formatHex(signer.signature("name", new byte[0]));
      Map<Server, String> servers = new LinkedHashMap<>();
      for (Database database : map.databases()) {
        servers.computeIfAbsent(
            database.server(),
            ignored ->
                connections
                    .to(database)
                    .rows("SELECT " + Versions.SERVER_SQL)
                    .get(0)
                    .values()
                    .toString());
      }
      return new Identity(
          Digest.of(List.of(FORMAT, Long.toString(id), map.home().name(), keyName)),
          Digest.of(servers.values().stream().distinct().sorted().toList()),
          signer);
    }
  }

  private static Signer signer(byte[] secret) {
    return new Signer(secret, "redis");
  }
}
