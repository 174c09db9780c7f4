package io.quire.counter.cache;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Visibility;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Names queries by all that can change their answers, apart from the rows. */
final class CacheKeys {
  /**
   * Every other variable is taken to matter. A query that reads a user variable is never cached.
   */
  private static final Pattern IDLE_VARIABLE =
      Pattern.compile(
          "@.*|autocommit|timestamp|sql_select_limit|character_set_results|(transaction|tx|session_track)_.*|.*_timeout");

  private final Identity identity;
  private final LoadingCache<ShardedTable, Digest> tables =
      Caffeine.newBuilder().weakKeys().executor(Runnable::run).build(this::name);

  CacheKeys(Identity identity) {
    this.identity = identity;
  }

  /** Whether the query's form and what it sees allow its answer to be kept. */
  static boolean canName(CacheKey.Kind kind, Scan scan) {
    Select select = scan.select();
    return scan.visibility() == Visibility.SNAPSHOT
        && scan.table().change() == null
        && !scan.table().isBroadcast()
        && !select.options().contains("SQL_NO_CACHE")
        && Determinism.holds(
            scan,
            (kind == CacheKey.Kind.CUTS ? select.from().span() : select.items().get(0).whole())
                .through(select.tokens().all()));
  }

  /**
   * For a query that {@link #canName} has accepted. Null if this client must do without the cache
   * now.
   */
  @Nullable CacheKey of(CacheKey.Kind kind, Scan scan, Execution execution) {
    if (execution.transactions().hasWrittenShards()
        || Determinism.mayHideClock(scan, execution.catalog())) {
      return null;
    }
    // Where a page lies depends on neither its columns nor its LIMIT.
    SqlBuilder start =
        kind == CacheKey.Kind.CUTS
            ? scan.selecting(scan.orderSql())
            : kind == CacheKey.Kind.COUNTS && isTotal(scan)
                ? scan.selecting("COUNT(*)")
                : scan.selectList().add(" ").add(scan.select().orderBy().span());
    String text = scan.from(start, scan.parts().get(0), "", false).fragment().bytes();
    String parts = scan.parts().stream().map(TableShard::position).toList().toString();
    return new CacheKey(
        kind,
        scan.table().name(),
        tables
            .get(scan.table())
            .and(
                kind.name(),
                kind == CacheKey.Kind.RECENT ? identity.servers().text() : "",
                text,
                parts,
                matter(execution.settings().variables())));
  }

  /** However a list's total is written, its pages must find it. For them it is the only count. */
  private static boolean isTotal(Scan scan) {
    Select select = scan.select();
    return !select.isOnlyCounts()
        || (select.items().size() == 1
            && select.items().get(0).countsRows()
            && select.orderBy().terms().stream()
                .map(term -> term.expression().column())
                .allMatch(
                    name ->
                        name != null
                            && name.belongsTo(select.alias())
                            && scan.table().schema().has(name.name())));
  }

  private static String matter(Variables variables) {
    Map<String, String> kept = new TreeMap<>(variables.values());
    kept.keySet().removeIf(name -> IDLE_VARIABLE.matcher(name).matches());
    return kept.toString();
  }

  private Digest name(ShardedTable table) {
    List<String> parts =
        new ArrayList<>(
            List.of(identity.deployment().text(), table.name(), table.schema().toString()));
    for (TableShard part : table.parts()) {
      parts.addAll(
          List.of(part.sql(), part.schema().toString(), new TreeMap<>(part.casts()).toString()));
    }
    return Digest.of(parts);
  }
}
