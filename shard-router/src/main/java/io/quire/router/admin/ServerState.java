package io.quire.router.admin;

import java.util.List;
import java.util.stream.Collectors;

/** What a connection can tell of the server behind its address, which a failover replaces. */
public final class ServerState {
  private ServerState() {}

  /** Differs between a source and its replicas. MariaDB has only the second of these variables. */
  public static String identity(AdminConnection connection) {
    return connection
        .rows("SHOW GLOBAL VARIABLES WHERE Variable_name IN ('server_uuid', 'server_id')")
        .stream()
        .map(row -> row.text(1))
        .sorted()
        .collect(Collectors.joining("/"));
  }

  public static boolean isReadOnly(AdminConnection connection) {
    return !List.of("0", "OFF").contains(connection.value("SELECT CONCAT(@@read_only)"));
  }
}
