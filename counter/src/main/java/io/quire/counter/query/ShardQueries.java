package io.quire.counter.query;

import io.quire.counter.store.Buckets;
import io.quire.counter.store.CountBy;
import io.quire.counter.store.CounterTables;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.Collection;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/** The SQL with which a query reads the counters of its tables in one shard. */
record ShardQueries(Scan scan, List<TableShard> parts) {
  /** With more than this for each table, a filter or grouping is left to the rows. */
  static final int MOST_COMBINATIONS = 1_000;

  /** A change of a zone's offset makes local times ambiguous for less than this around it. */
  private static final int UNSTEADY_SECONDS = 3 * 3600;

  /** Which totals a reader wants. */
  enum Totals {
    /** It is given 0 for the rows, which spares their adding up. */
    NONE,
    OF_ALL_ROWS,
    /** As none, since they come apart. Counters by other columns than the map's are passed over. */
    BY_COMBINATION
  }

  /** The table that a row's first value stands for. */
  TableShard part(long number) {
    return parts.get((int) number - 1);
  }

  /**
   * For each counter that is ready: its table, its rows, the width of its buckets if they follow
   * the logical time column, and the ends of the filter's range as {@link CoveredBuckets#of} takes
   * them.
   */
  byte[] ready(OldCoverage coverage, Totals totals) {
    Column time = scan.table().timeColumn();
    boolean utc = time != null && time.kind() == TypeKind.TIMESTAMP;
    String width =
        time == null
            ? "NULL"
            : "IF(time_column = "
                + SqlBuilder.literal(time.name())
                + " AND time_is_utc = "
                + utc
                + ", bucket_seconds, NULL)";
    String top = " AND level = " + Buckets.TOP_LEVEL + " AND combination = X''";
    String items =
        String.join(
            ", ",
            number(),
            totals == Totals.OF_ALL_ROWS
                ? sumOf("row_count", CounterTables.COUNTS, top)
                    + " + "
                    + sumOf("delta", CounterTables.DELTAS, "")
                : "0",
            width,
            extreme("GREATEST", coverage.from(), utc),
            extreme("LEAST", coverage.before(), utc));
    String from = " FROM " + table(CounterTables.READY) + " AS r" + where();
    String kept = totals == Totals.BY_COMBINATION ? " AND " + isKeptAsMapped() : "";
    return text("SELECT " + items + from + " AND format_version = " + CounterTables.FORMAT + kept);
  }

  private String sumOf(String column, String counterTable, String condition) {
    String from = " FROM " + keyed(counterTable) + " WHERE x.table_name = r.table_name";
    return "COALESCE((SELECT SUM(" + column + ")" + from + condition + "), 0)";
  }

  /**
   * For each counter that counts writes: its table, and all that tells the state of its rows.
   * Beside the incarnation and the version that is the server and its run, since UUID_SHORT()
   * starts from the second in which the server did. The date is there since a TIME that is compared
   * with a date is taken for today's.
   */
  byte[] versions() {
    return text(
        "SELECT %s, incarnation, (r.writes + COALESCE((SELECT SUM(x.writes) FROM %s WHERE x.table_name = r.table_name), 0)) MOD %s, UUID_SHORT() >> 24, CURDATE(), %s, %s FROM %s AS r%s AND format_version = %s AND counts_writes = 1"
            .formatted(
                number(),
                keyed(CounterTables.DELTAS),
                CounterTables.VERSIONS,
                Versions.SERVER_SQL,
                Versions.DEFAULTS_SQL,
                table(CounterTables.READY),
                where(),
                CounterTables.FORMAT));
  }

  /** Each table, combination and count that meets the conditions, or has been cut. */
  byte[] combinations(List<Condition> conditions) {
    String grouped = where() + " AND combination > X''";
    SqlBuilder sql =
        new SqlBuilder(scan.select().tokens())
            .add(
                """
                SELECT %s, combination, total FROM (SELECT table_name, combination, SUM(n) AS total \
                FROM (SELECT table_name, combination, row_count AS n FROM %s%s AND level = %s \
                UNION ALL SELECT table_name, combination, delta FROM %s%s) AS u GROUP BY 1, 2) AS g \
                WHERE total <> 0\
                """
                    .formatted(
                        number(),
                        keyed(CounterTables.COUNTS),
                        grouped,
                        Buckets.TOP_LEVEL,
                        keyed(CounterTables.DELTAS),
                        grouped));
    if (!conditions.isEmpty()) {
      sql.add(" AND (LENGTH(combination) = " + CountBy.CUT_LENGTH + " OR ");
      new OldFilter(scan).add(sql, new Condition.All(conditions)).add(")");
    }
    return sql.add(" LIMIT " + (mostRows() + 1)).build();
  }

  long mostRows() {
    return (long) MOST_COMBINATIONS * parts.size();
  }

  /**
   * Sums over these stretches and combinations. A key may come twice.
   *
   * @param byBucket whether the key is the first finest bucket of each, or else the combination
   */
  byte[] sums(List<BucketRange> stretches, Collection<String> combinations, boolean byBucket) {
    StringJoiner base = new StringJoiner(" OR ", " AND (", ")");
    StringJoiner coarse = new StringJoiner(" ", "CASE ", " END");
    for (BucketRange each : stretches) {
      int shift = each.shift();
      base.add(
          "level = %s AND bucket BETWEEN %s AND %s"
              .formatted(each.level(), each.first() >> shift, each.last() >> shift));
      coarse.add(
          "WHEN bucket BETWEEN %s AND %s THEN bucket >> %3$s << %3$s"
              .formatted(each.first(), each.last(), shift));
    }
    return text(
        """
        SELECT %s, SUM(row_count) FROM %s%s GROUP BY 1 UNION ALL \
        SELECT %s, SUM(delta) FROM %s AND bucket BETWEEN %s AND %s GROUP BY 1\
        """
            .formatted(
                byBucket ? "bucket << level * " + Buckets.LEVEL_BITS : "combination",
                baseRows(combinations),
                base,
                byBucket ? coarse : "combination",
                deltas(combinations),
                stretches.stream().mapToLong(BucketRange::first).min().orElseThrow(),
                stretches.stream().mapToLong(BucketRange::last).max().orElseThrow()));
  }

  /** The table of base counts, and a WHERE clause for those of these combinations. */
  String baseRows(Collection<String> combinations) {
    return keyed(CounterTables.COUNTS) + where() + among(combinations);
  }

  /** As {@link #baseRows}. A delta counts for its own combination and for that of all rows. */
  String deltas(Collection<String> combinations) {
    return keyed(CounterTables.DELTAS)
        + where()
        + (combinations.contains(CountBy.ALL) ? "" : among(combinations));
  }

  private static String among(Collection<String> combinations) {
    return combinations.stream()
        .map(CountBy::constant)
        .collect(Collectors.joining(", ", " AND combination IN (", ")"));
  }

  private String isKeptAsMapped() {
    StringJoiner kept = new StringJoiner(" OR ", "(", ")");
    parts.stream()
        .collect(Collectors.groupingBy(part -> CountBy.of(scan.table(), part)))
        .forEach(
            (countBy, alike) ->
                kept.add(
                    "table_name IN (%s) AND count_by = %s"
                        .formatted(names(alike), SqlBuilder.literal(countBy.stored()))));
    return kept.toString();
  }

  /**
   * Only MySQL knows the client's zone. It gives NULL near a change of offset, and out of range.
   */
  private static String seconds(String time, boolean utc) {
    if (!utc) {
      return "TIMESTAMPDIFF(SECOND, '1970-01-01', " + time + ")";
    }
    return """
    IF(UNIX_TIMESTAMP(%1$s + INTERVAL %2$s SECOND) - UNIX_TIMESTAMP(%1$s - INTERVAL %2$s SECOND) \
    = 2 * %2$s, CAST(UNIX_TIMESTAMP(%1$s) AS SIGNED), NULL)\
    """
        .formatted(time, "(bucket_seconds + " + UNSTEADY_SECONDS + ")");
  }

  private static String extreme(String function, List<String> times, boolean utc) {
    String all = times.stream().map(time -> seconds(time, utc)).collect(Collectors.joining(", "));
    return times.isEmpty() ? "NULL" : times.size() == 1 ? all : function + "(" + all + ")";
  }

  private byte[] text(String sql) {
    return new SqlBuilder(scan.select().tokens()).add(sql).build();
  }

  private String number() {
    return "FIELD(table_name, " + names(parts) + ")";
  }

  private String table(String counterTable) {
    return SqlBuilder.quoted(parts.get(0).table().database().name()) + "." + counterTable;
  }

  /** These tables grow and shrink fast, and on stale statistics MySQL would scan them. */
  private String keyed(String counterTable) {
    return table(counterTable) + " AS x FORCE INDEX (PRIMARY)";
  }

  private String where() {
    return " WHERE table_name IN (" + names(parts) + ")";
  }

  private static String names(List<TableShard> parts) {
    return parts.stream()
        .map(part -> SqlBuilder.literal(part.table().name()))
        .collect(Collectors.joining(", "));
  }
}
