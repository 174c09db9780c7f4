package io.quire.router.write.unique;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;

import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.DdlProbe;
import io.quire.router.backend.Pool;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.lookup.LookupEntries;
import io.quire.router.schema.Column;
import io.vertx.core.Future;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;

/**
 * Asks a lookup index which tables a {@link KeyProbe} must read. Like that, it never waits, and an
 * uncommitted insert or delete shows as a lock. Then, and in any doubt, it leaves out no table.
 */
record LookupProbe(KeyProbe probe) {
  /** With more, the writer's own entries would too often lie next to each other. */
  private static final int MOST_VALUES = 200;

  /** MySQL ignores the ORDER BY of a part of a UNION that has no LIMIT. */
  private static final String BACKWARDS =
      " ORDER BY table_name DESC, row_key DESC LIMIT " + Long.MAX_VALUE;

  /** Those of one server's tables in which some values of one key may be present or locked. */
  Future<List<TableShard>> candidates(List<TableShard> parts, List<KeyValue> values) {
    KeySql key = values.get(0).key();
    LookupEntries entries = LookupEntries.of(key.table(), probe.execution().catalog());
    List<Column> index = entries == null ? List.of() : entries.layout().indexOn(key.key());
    if (entries == null || index.isEmpty() || parts.size() < 2 || values.size() > MOST_VALUES) {
      return Future.succeededFuture(parts);
    }
    Pool pool = probe.execution().transactions().runtime().pools().of(parts.get(0).server());
    // DDL that waits for the writer's own transaction would otherwise hold it up.
    return entries.confirmed(
        parts,
        DdlProbe.Mode.IMPATIENT,
        tables -> pool.probe(open -> open.unchangedSince(tables)),
        (together, version) -> inDatabase(entries, index, together, version, values));
  }

  private Future<List<TableShard>> inDatabase(
      LookupEntries entries,
      List<Column> index,
      List<TableShard> parts,
      String version,
      List<KeyValue> values) {
    Database shard = parts.get(0).table().database();
    String select = "(SELECT HEX(table_name)";
    String locking = probe.sharing() + " NOWAIT)";
    StringJoiner sql = new StringJoiner(" UNION ALL ");
    sql.add(select + entries.versionSql(shard, version) + locking);
    for (KeyValue value : values) {
      String query = select + entries.fromSql(shard) + "value_hash = " + hashSql(index, value);
      ranges(value, shard).forEach(range -> sql.add(query + range + locking));
    }
    return probe
        .ask(shard.server(), sql.toString())
        .map(rows -> named(rows, parts))
        .recover(
            failure ->
                KeyProbe.metLock(failure) || LookupEntries.isUnreadable(failure)
                    ? Future.succeededFuture(parts)
                    : Future.failedFuture(failure));
  }

  /** The entry of a row that has just been written is locked, so this reads away from it. */
  private static List<String> ranges(KeyValue value, Database shard) {
    TableShard own = value.target();
    if (!value.leftOut().contains(own.position()) || !own.table().database().equals(shard)) {
      return List.of("");
    }
    String name = LookupLayout.bytesSql(own.table().name());
    return List.of(" AND table_name < " + name + BACKWARDS, " AND table_name > " + name);
  }

  private static String hashSql(List<Column> index, KeyValue value) {
    return LookupLayout.hashSql(
        index,
        index.stream()
            .map(
                column -> LookupLayout.canonicalSql(column, value.key().typed(column, value.row())))
            .toList());
  }

  private static List<TableShard> named(List<TextRow> rows, List<TableShard> parts) {
    Set<String> names =
        rows.stream()
            .map(row -> new String(HexFormat.of().parseHex(row.text(0)), UTF_8))
            .collect(toSet());
    return names.contains(LookupEntries.VERSION_ROW)
        ? parts.stream().filter(part -> names.contains(part.table().name())).toList()
        : parts;
  }
}
