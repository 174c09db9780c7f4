package io.quire.counter.rank;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.counter.rank.RankColumn.Roundness;
import io.quire.router.engine.KeyConditions;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An ascending order in which rows are counted. It turns rows into keys, and keys into conditions.
 * In SQL, a {@code prefix} is empty, or names the table and ends in a dot.
 */
public record RankOrder(List<RankColumn> columns) {
  private static final String NULL = "N";

  /** By as many of the first columns as can be ranked, or null if none can. */
  public static @Nullable RankOrder of(List<Column> key) {
    List<RankColumn> ranked =
        key.stream().takeWhile(RankColumn::canRank).map(RankColumn::new).toList();
    return ranked.isEmpty() ? null : new RankOrder(ranked);
  }

  public Column first() {
    return columns.get(0).column();
  }

  /** Stored trees serve an order only if this is the same. */
  public String signature() {
    return columns.stream().map(RankColumn::signature).collect(joining(", "));
  }

  /** One value for a row's key, which {@link #parse} reads. */
  public String keySql(String prefix) {
    return columns.stream()
        .map(
            column -> "IFNULL(CONCAT(%s), '%s')".formatted(column.sortKey(prefix).valueSql(), NULL))
        .collect(joining(", ", "CONVERT(CONCAT_WS(',', ", ") USING ascii)"));
  }

  public RankKey parse(String text) {
    List<@Nullable BigInteger> values = new ArrayList<>();
    String[] fields = text.split(",", -1);
    for (int i = 0; i < fields.length; i++) {
      values.add(fields[i].equals(NULL) ? null : columns.get(i).parse(fields[i]));
    }
    return RankKey.of(values);
  }

  /** The columns, for an ORDER BY. */
  public String orderSql(String prefix) {
    return columns.stream().map(column -> column.sortKey(prefix).orderSql()).collect(joining(", "));
  }

  /** The rows from one boundary up to another, or to the end. Empty if that is all of them. */
  public String rangeSql(String prefix, RankKey from, @Nullable RankKey before) {
    return rangeSql(columns.stream().map(column -> column.sortKey(prefix)).toList(), from, before);
  }

  /** The same for a query's own FROM clause, where a union's TIMESTAMP has its instant apart. */
  public String rangeSql(Scan scan, RankKey from, @Nullable RankKey before) {
    return rangeSql(
        columns.stream()
            .map(
                each ->
                    requireNonNull(Scan.sortKey(scan.select(), scan.table(), each.column(), false)))
            .toList(),
        from,
        before);
  }

  private String rangeSql(List<SortKey> keys, RankKey from, @Nullable RankKey before) {
    KeyConditions conditions = new KeyConditions(keys);
    List<String> sides = new ArrayList<>();
    if (!from.equals(RankKey.START)) {
      sides.add(from.isAfter() ? conditions.after(texts(from)) : conditions.from(texts(from)));
    }
    if (before != null) {
      sides.add(
          before.equals(RankKey.START)
              ? "FALSE"
              : before.isAfter()
                  ? conditions.upTo(texts(before))
                  : conditions.before(texts(before)));
    }
    return String.join(" AND ", sides);
  }

  /** A key's values as MySQL prints them, a TIMESTAMP as seconds since 1970. */
  public List<@Nullable String> texts(RankKey key) {
    List<@Nullable String> texts = new ArrayList<>();
    for (BigInteger value : key.values()) {
      texts.add(value == null ? null : columns.get(texts.size()).text(value));
    }
    return texts;
  }

  /** The shortest and roundest boundary above one key and up to a greater row's. */
  public RankKey between(RankKey above, RankKey row) {
    List<@Nullable BigInteger> low = above.values();
    List<@Nullable BigInteger> high = row.values();
    int column = 0;
    while (column < low.size()
        && column < high.size() - 1
        && Objects.equals(low.get(column), high.get(column))) {
      column++;
    }
    List<@Nullable BigInteger> boundary = new ArrayList<>(high.subList(0, column + 1));
    BigInteger lower = column < low.size() ? low.get(column) : null;
    BigInteger upper = high.get(column);
    if (lower != null && upper != null) {
      boundary.set(column, columns.get(column).roundest(lower, upper));
    }
    return RankKey.of(boundary);
  }

  public Roundness roundness(RankKey boundary) {
    List<@Nullable BigInteger> values = boundary.values();
    if (values.size() > 1) {
      return Roundness.WITHIN_TIES;
    }
    BigInteger value = values.isEmpty() || boundary.isAfter() ? null : values.get(0);
    return value == null ? Roundness.VALUE : columns.get(0).roundness(value);
  }
}
