package io.quire.counter.query;

import static java.util.stream.Collectors.joining;

import io.quire.counter.verify.CounterGuard;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The versions of a query's tables in its snapshot. Two reads that find the same text for a table
 * see the same rows in it.
 */
public final class Versions {
  /**
   * Tells a server from its replicas and its copies. MariaDB has no UUID, and skips the comment.
   */
  public static final String SERVER_SQL =
      "@@server_id, @@hostname, @@port /*!50700 , @@server_uuid */";

  /**
   * Variables that change what a filter means, and that a session may have from its server alone.
   */
  static final String DEFAULTS_SQL =
      "@@sql_mode, @@time_zone, @@div_precision_increment, @@default_week_format, @@lc_time_names";

  private Versions() {}

  /** One round. By position, for the tables whose counters are ready and count writes. */
  public static Future<Map<Integer, String>> read(
      Scan scan, Connections connections, Catalog catalog) {
    Future<List<TableShard>> trusted = CounterGuard.trusted(scan, connections, catalog);
    Future<Map<Integer, String>> versions = readAll(scan, connections);
    return Future.join(trusted, versions)
        .map(
            ignored -> {
              versions
                  .result()
                  .keySet()
                  .retainAll(
                      trusted.result().stream()
                          .map(TableShard::position)
                          .collect(Collectors.toSet()));
              return versions.result();
            });
  }

  private static Future<Map<Integer, String>> readAll(Scan scan, Connections connections) {
    Map<Integer, String> versions = new HashMap<>();
    return Steps.together(
            SnapshotCounts.shards(scan, scan.parts()),
            shard ->
                connections
                    .to(shard.parts().get(0).server())
                    .rows(shard.versions())
                    .recover(
                        failure ->
                            SqlError.is(failure, SnapshotCounts.UNUSABLE)
                                ? Future.succeededFuture(List.of())
                                : Future.failedFuture(failure))
                    .onSuccess(
                        rows ->
                            rows.forEach(
                                row ->
                                    versions.put(shard.part(row.number(0)).position(), text(row)))))
        .map(versions);
  }

  private static String text(TextRow row) {
    return IntStream.range(1, row.size()).mapToObj(row::textOrNull).collect(joining(" "));
  }
}
