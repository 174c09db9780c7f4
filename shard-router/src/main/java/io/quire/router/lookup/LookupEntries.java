package io.quire.router.lookup;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.DdlProbe;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TrustedLookups;
import io.quire.router.catalog.Verdicts;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Asks one table's lookup indexes which physical tables hold some hashes. */
public record LookupEntries(LookupLayout layout, TrustedLookups trusted, boolean mariaDb) {
  /** Dropped, newer than the snapshot, not to be read, or too big a select. */
  private static final int[] UNREADABLE = {SqlError.NO_SUCH_TABLE, 1412, 1142, 1104};

  /** The table name in the row of the version. */
  public static final String VERSION_ROW = "";

  /** Null if the table has no lookup index, or is being altered. */
  public static @Nullable LookupEntries of(ShardedTable table, Catalog catalog) {
    LookupLayout layout =
        table.change() == null ? LookupLayout.of(table.rule(), table.schema()) : null;
    return layout == null
        ? null
        : new LookupEntries(layout, catalog.trustedLookups(), catalog.facts().isMariaDb());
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
    DdlProbe.Mode mode =
        entryLock.equals(LockingClause.Mode.FOR_UPDATE.sql())
            ? DdlProbe.Mode.WRITE
            : DdlProbe.Mode.READ;
    return confirmed(
        parts,
        mode,
        connection::unchangedSince,
        (together, version) ->
            inDatabase(connection, together, version, hashes, versionLock, entryLock));
  }

  /**
   * Searches the index of each database of one server, and adds the tables whose entries DDL may
   * have left incomplete.
   *
   * @param search takes one database's tables and its index's version
   */
  public Future<List<TableShard>> confirmed(
      List<TableShard> parts,
      DdlProbe.Mode mode,
      Function<DdlProbe.Target, Future<Long>> probe,
      BiFunction<List<TableShard>, String, Future<List<TableShard>>> search) {
    List<Indexed> indexed = new ArrayList<>();
    for (List<TableShard> together : byDatabase(parts)) {
      String version = trusted.version(layout, together.get(0).table().database());
      if (version != null) {
        indexed.add(new Indexed(together, version));
      }
    }
    if (indexed.isEmpty()) {
      return Future.succeededFuture(parts);
    }
    Future<List<TableShard>> sound = sound(indexed, mode, probe);
    Future<List<List<TableShard>>> found =
        Steps.together(indexed, each -> search.apply(each.parts, each.version));
    return Future.join(sound, found)
        .map(
            ignored -> {
              BitSet absent = new BitSet();
              sound.result().forEach(part -> absent.set(part.position()));
              found.result().forEach(some -> some.forEach(part -> absent.clear(part.position())));
              return parts.stream().filter(part -> !absent.get(part.position())).toList();
            });
  }

  private Future<List<TableShard>> sound(
      List<Indexed> indexed, DdlProbe.Mode mode, Function<DdlProbe.Target, Future<Long>> probe) {
    List<PhysicalTable> tables =
        indexed.stream().flatMap(each -> each.parts.stream()).map(TableShard::table).toList();
    return probe
        .apply(new DdlProbe.Target(tables, mode, mariaDb))
        .compose(
            since ->
                trusted
                    .verdicts()
                    .confirm(indexed.stream().flatMap(each -> each.claims(since)).toList()),
            failure ->
                Verdicts.isNotProbed(failure)
                        || (mode == DdlProbe.Mode.IMPATIENT && DdlProbe.gaveUp(failure))
                    ? Future.succeededFuture(List.of())
                    : Future.failedFuture(failure));
  }

  /** One database's tables, and the version of their index. */
  private record Indexed(List<TableShard> parts, String version) {
    Stream<Verdicts.Claim> claims(long unchangedSince) {
      return parts.stream().map(part -> new Verdicts.Claim(part, version, unchangedSince));
    }
  }

  private static Collection<List<TableShard>> byDatabase(List<TableShard> parts) {
    return parts.stream()
        .collect(
            Collectors.groupingBy(
                part -> part.table().database().label(), LinkedHashMap::new, Collectors.toList()))
        .values();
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
      String version,
      List<Fragment> hashes,
      String versionLock,
      String entryLock) {
    Database shard = parts.get(0).table().database();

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
