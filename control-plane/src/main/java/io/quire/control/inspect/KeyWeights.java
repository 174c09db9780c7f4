package io.quire.control.inspect;

import static io.quire.router.metadata.MetadataTable.WEIGHTS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.schema.Collation;
import io.quire.router.sharding.Placement;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Home's record of how the collation of each text shard key weighs a probe string. Rows are placed
 * by {@code WEIGHT_STRING}, which MySQL may change in any version. A stored format.
 */
public final class KeyWeights {
  /** All of Latin, a sample of the first two planes, and pairs that some languages weigh as one. */
  private static final String PROBE =
      IntStream.concat(
                  IntStream.range(0x20, 0x180),
                  IntStream.iterate(0x180, point -> point < 0x20000, point -> point + 251))
              .filter(point -> point < Character.MIN_SURROGATE || point > Character.MAX_SURROGATE)
              .mapToObj(Character::toString)
              .collect(joining())
          + "ch ll aa dz";

  private static final String PROBE_SQL =
      "_utf8mb4 X'" + HexFormat.of().formatHex(PROBE.getBytes(UTF_8)) + "'";

  private final ShardMap map;
  private final AdminConnections connections;
  private final AdminConnection home;
  private final MetadataStore store;

  KeyWeights(ShardMap map, AdminConnections connections) {
    this.map = map;
    this.connections = connections;
    this.home = connections.to(map.home());
    this.store = new MetadataStore(home);
  }

  /** Null unless the table's rows are placed by weights. */
  public static @Nullable Collation collationOf(ShardedTable table) {
    Placement placement = table.placement();
    return placement != null && placement.keyType().isText()
        ? placement.keyType().column().collation()
        : null;
  }

  /**
   * Fails if a new connection to home finds other weights than the recorded ones, as after an
   * upgrade or a failover. Home alone weighs the keys of a running gateway.
   */
  public static Future<?> verify(Connection home, Catalog catalog) {
    String differing =
        catalog.tables().stream()
            .map(KeyWeights::collationOf)
            .filter(Objects::nonNull)
            .distinct()
            .map(
                collation ->
                    "collation_name = %s AND weights_digest <> %s"
                        .formatted(SqlBuilder.literal(collation.name()), digestSql(collation)))
            .collect(joining(" OR "));
    if (differing.isEmpty()) {
      return Future.succeededFuture();
    }
    return home.ask("SELECT collation_name FROM " + WEIGHTS + " WHERE " + differing + " LIMIT 1")
        .recover(
            cause ->
                SqlError.is(cause, SqlError.NO_SUCH_TABLE)
                    ? Future.succeededFuture(List.of())
                    : Future.failedFuture(cause))
        .compose(
            rows ->
                rows.isEmpty()
                    ? Future.succeededFuture()
                    : Future.failedFuture(ProtocolErrors.otherWeights(rows.get(0).text(0))));
  }

  /** Refuses the line of a server whose weights differ from the record, or else from home's. */
  void require(ShardedTable table) {
    Collation collation = collationOf(table);
    if (collation == null) {
      return;
    }
    String recorded = read(table.rule(), collation);
    String expected = recorded != null ? recorded : digest(home, collation);
    Set<Server> asked = new HashSet<>();
    for (Database database :
        Stream.concat(
                Stream.of(map.home()),
                table.rule().physical().stream().map(PhysicalTable::database))
            .toList()) {
      if (asked.add(database.server())
          && !digest(connections.to(database), collation).equals(expected)) {
        throw database
            .line()
            .refuse(
                "This server weighs text in %s otherwise than %s, so rows of %s would be looked for in the wrong tables."
                    .formatted(
                        collation.name(),
                        recorded != null ? "home has recorded" : "home does",
                        table.name()),
                "Use a server of the earlier version. To change versions, dump the table there, drop it, and load it again through the gateway.");
      }
    }
  }

  /** For a table that {@link #require} has accepted. */
  void record(ShardedTable table) {
    Collation collation = collationOf(table);
    if (collation == null) {
      store.remove(WEIGHTS, table.name());
    } else if (read(table.rule(), collation) == null) {
      store.write(
          WEIGHTS,
          "REPLACE INTO %s (table_name, format_version, collation_name, weights_digest) VALUES (%s, %s, %s, %s)"
              .formatted(
                  WEIGHTS,
                  SqlBuilder.literal(table.rule().name()),
                  WEIGHTS.format(),
                  SqlBuilder.literal(collation.name()),
                  SqlBuilder.literal(digest(home, collation))));
    }
  }

  /** Null if there is no record of the table in this collation. */
  private @Nullable String read(TableRule rule, Collation collation) {
    return store
        .read(WEIGHTS, "collation_name, weights_digest", WEIGHTS.where(rule.name()))
        .stream()
        .filter(row -> row.text(0).equals(collation.name()))
        .map(row -> row.text(1))
        .findFirst()
        .orElse(null);
  }

  private static String digest(AdminConnection server, Collation collation) {
    return server.value("SELECT " + digestSql(collation));
  }

  private static String digestSql(Collation collation) {
    return "SHA2(" + collation.weightOf(PROBE_SQL) + ", 256)";
  }
}
