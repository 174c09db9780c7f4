package io.quire.router.metadata;

import io.quire.router.jobs.Scheduler;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;

/** What a connection can tell of the server behind its address, which a failover replaces. */
public final class ServerState {
  private static final Duration PATIENCE = Duration.ofSeconds(10);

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

  /** Fails soon on a server that has gone silent, so that the caller can look for its successor. */
  public static boolean isReadOnly(AdminConnection connection) {
    return Scheduler.await(askIfReadOnly(connection));
  }

  static Future<Boolean> askIfReadOnly(AdminConnection connection) {
    return connection
        .ask("SELECT CONCAT(@@read_only)", PATIENCE)
        .map(rows -> !List.of("0", "OFF").contains(rows.get(0).text(0)));
  }
}
