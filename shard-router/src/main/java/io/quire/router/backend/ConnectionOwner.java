package io.quire.router.backend;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.wire.PayloadWriter;
import io.quire.router.config.Database;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import java.util.Comparator;
import java.util.UUID;

/**
 * The attribute by which a gateway's connections tell the other gateways whose they are. It is a
 * stored format.
 */
public final class ConnectionOwner {
  private static final String ATTRIBUTE = "quire_gateway";

  private ConnectionOwner() {}

  /** What one instance sends as it logs in to a server. */
  static byte[] attributes(ShardMap map, Server server, long instance) {
    return new PayloadWriter()
        .lengthEncodedBytes(ATTRIBUTE.getBytes(UTF_8))
        .lengthEncodedBytes((prefix(map, server) + instance).getBytes(UTF_8))
        .build();
  }

  /**
   * A row for each such connection of this deployment and of the asking account: its id, and its
   * gateway's instance. It needs no privilege.
   */
  public static String listSql(ShardMap map, Server server) {
    String prefix = prefix(map, server);
    return "SELECT processlist_id, SUBSTRING(attr_value, %s) FROM performance_schema.session_account_connect_attrs WHERE attr_name = '%s' AND attr_value LIKE '%s%%'"
        .formatted(prefix.length() + 1, ATTRIBUTE, prefix);
  }

  /** Deployments may share a server and an account, but not these two databases. */
  private static String prefix(ShardMap map, Server server) {
    String first =
        map.databases().stream()
            .filter(database -> database.server().equals(server))
            .map(Database::name)
            .min(Comparator.naturalOrder())
            .orElseThrow();
    return UUID.nameUUIDFromBytes((map.home().name() + "\0" + first).getBytes(UTF_8)) + "/";
  }
}
