package io.quire.router.lookup;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TrustedLookups;
import io.quire.router.config.Database;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Asks one table's lookup indexes which physical tables hold some hashes. */
public record LookupEntries(LookupLayout layout, TrustedLookups trusted) {
  /** Dropped, newer than the snapshot, not to be read, or too big a select. */
  private static final int[] UNREADABLE = {SqlError.NO_SUCH_TABLE, 1412, 1142, 1104};

  /** The table name in the row of the version. */
  public static final String VERSION_ROW = "";

  /** Null if the table has no lookup index, or is being altered. */
  public static @Nullable LookupEntries of(ShardedTable table, Catalog catalog) {
    LookupLayout layout =
        table.change() == null ? LookupLayout.of(table.rule(), table.schema()) : null;
    return layout == null ? null : new LookupEntries(layout, catalog.trustedLookups());
  }

  /** Whether the index of any of these tables' databases is in use. */
  public boolean coversAny(List<TableShard> parts) {
    return parts.stream()
        .anyMatch(part -> trusted.version(layout, part.table().database()) != null);
  }

  /**
   * Those of one server's tables that may hold one of the values, in no order.
   *
   * @param versionLock the locking clause for the index's version, or nothing
   * @param entryLock that for its entries
   */
  public Future<List<TableShard>> holders(
      Connection connection,
      List<TableShard> parts,
      List<Fragment> hashes,
      String versionLock,
      String entryLock) {
    Map<String, List<TableShard>> byShard =
        parts.stream().collect(Collectors.groupingBy(part -> part.table().database().label()));
    return Steps.together(
            byShard.values(),
            together -> inDatabase(connection, together, hashes, versionLock, entryLock))
        .map(found -> found.stream().flatMap(List::stream).toList());
  }

  /** What follows the select list of a query of one database's entries, up to its condition. */
  public String fromSql(Database shard) {
    return " FROM %s.%s FORCE INDEX (PRIMARY) WHERE "
        .formatted(
            SqlBuilder.quoted(shard.name()),
            SqlBuilder.quoted(LookupLayout.entriesOf(layout.table())));
  }

  /** As {@link #fromSql}, with the condition for the row without which no entry counts. */
  public String versionSql(Database shard, String version) {
    return fromSql(shard)
        + "value_hash = "
        + LookupLayout.VERSION_HASH
        + " AND table_name = X'' AND row_key = "
        + LookupLayout.bytesSql(version);
  }

  /** Whether a query failed only since the index cannot be read now. */
  public static boolean isUnreadable(Throwable failure) {
    return SqlError.is(failure, UNREADABLE);
  }

  private Future<List<TableShard>> inDatabase(
      Connection connection,
      List<TableShard> parts,
      List<Fragment> hashes,
      String versionLock,
      String entryLock) {
    Database shard = parts.get(0).table().database();
    String version = trusted.version(layout, shard);
    if (version == null) {
      return Future.succeededFuture(parts);
    }
    byte[] sql =
        new PayloadWriter()
            .bytes(
                connection.encode(
                    "(SELECT table_name%s %s) UNION ALL (SELECT table_name%svalue_hash IN ("
                        .formatted(versionSql(shard, version), versionLock, fromSql(shard))))
            .bytes(hashes.stream().map(Fragment::bytes).collect(joining(", ")).getBytes(ISO_8859_1))
            .bytes(
                connection.encode(
                    ") "
                        + (entryLock.isEmpty() ? "GROUP BY value_hash, table_name" : entryLock)
                        + ")"))
            .build();
    Set<String> names = new HashSet<>();
    return connection
        .query(sql, row -> names.add(new String(requireNonNull(new TextRow(row).bytes(0)), UTF_8)))
        .map(
            // A warning tells of a constant that could not be converted or weighed.
            ok ->
                ok.warnings() == 0 && names.contains(VERSION_ROW)
                    ? parts.stream().filter(part -> names.contains(part.table().name())).toList()
                    : parts)
        .recover(
            failure ->
                isUnreadable(failure)
                    ? Future.succeededFuture(parts)
                    : Future.failedFuture(failure));
  }
}
