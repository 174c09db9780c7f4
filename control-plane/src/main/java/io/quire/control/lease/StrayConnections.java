package io.quire.control.lease;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.backend.ConnectionOwner;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Ends the connections of gateways that have lost their lease. A statement that such a gateway sent
 * in time may still be waiting for a lock, or be held up in its process or in the network. Calls
 * block.
 */
record StrayConnections(ShardMap map, AdminConnections connections, long instance) {
  private static final int UNKNOWN_THREAD = 1094;
  private static final String INSERTS =
      "SELECT id, HEX(LEFT(info, 4096)) FROM information_schema.processlist WHERE info LIKE '%INSERT%' OR info LIKE '%REPLACE%'";

  /**
   * Returns when they are gone from the server of these physical tables.
   *
   * @param likely whether a gateway is known to have gone. A server without the Performance Schema
   *     does not tell whose a connection is, so all its running inserts are then waited for.
   */
  void end(List<PhysicalTable> tables, boolean likely) {
    AdminConnection server = connections.to(tables.get(0).database());
    if (server.value("SELECT @@performance_schema + 0").equals("1")) {
      List<Long> threads = find(server);
      threads.forEach(thread -> kill(server, thread));
      awaitGone(threads, () -> list(server).stream().map(row -> row.number(0)).toList(), server);
    } else if (likely) {
      awaitGone(inserts(tables, server), () -> inserts(tables, server), server);
    }
  }

  /** A gateway registers before it connects, so the registry is read last. */
  private List<Long> find(AdminConnection server) {
    List<AdminConnection.Row> all = list(server);
    Set<Long> leased = new GatewayRegistry(connections.to(map.home()), instance).unfenced();
    // After uninstall, nobody is registered.
    return leased.contains(instance)
        ? all.stream()
            .filter(row -> !leased.contains(row.number(1)))
            .map(row -> row.number(0))
            .toList()
        : List.of();
  }

  private List<AdminConnection.Row> list(AdminConnection server) {
    return server.rows(ConnectionOwner.listSql(map, server.database().server()));
  }

  private static List<AdminConnection.Row> inserts(
      List<PhysicalTable> tables, AdminConnection server) {
    return server.rows(INSERTS).stream()
        .filter(
            row -> {
              String sql = new String(HexFormat.of().parseHex(row.text(1)), UTF_8);
              return tables.stream()
                  .anyMatch(
                      table ->
                          sql.contains(
                              SqlBuilder.quoted(table.database().name())
                                  + "."
                                  + SqlBuilder.quoted(table.name())));
            })
        .toList();
  }

  private <T> void awaitGone(List<T> awaited, Supplier<List<T>> present, AdminConnection server) {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(AdminConnection.LOCK_WAIT_SECONDS);
    while (!awaited.isEmpty() && !Collections.disjoint(awaited, present.get())) {
      if (System.nanoTime() - deadline > 0) {
        throw Errors.busy(
            "An explicit id waited in vain for an insert on %s, which a silent gateway may have given the same id"
                .formatted(map.describe(server.database().server())));
      }
      server.execute("DO SLEEP(0.02)");
    }
  }

  private static void kill(AdminConnection server, long thread) {
    try {
      server.execute("KILL CONNECTION " + thread);
    } catch (SqlError failure) {
      if (failure.code() != UNKNOWN_THREAD) {
        throw failure;
      }
    }
  }
}
