package io.quire.it.counter;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.counter.rank.Node;
import io.quire.counter.rank.RankKey;
import io.quire.counter.store.Header;
import io.quire.it.rig.Client;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One snapshot of what a table of {@link FoldingIT} has folded, held against its rows less its
 * deltas. Making one checks every group and every entry of every tree.
 */
final class StoredCounts {
  private static final Pattern COLUMN = Pattern.compile("`(\\w+)`");
  private static final List<String> COUNT_BY = List.of("status", "shop");
  private static final Map<String, String> NUMBERS =
      Map.of("id", "id", "create_time", "create_time + 0", "amount", "ROUND(amount * 100)");

  /** A row, or a delta with its sign reversed. */
  private record Signed(
      long rows, List<String> values, Map<String, @Nullable BigInteger> numbers) {}

  private record Keyed(RankKey key, int combination, long rows) {}

  private final Header header;
  private final Map<Long, Node> nodes = new HashMap<>();
  private final Set<Long> reached = new HashSet<>();
  private final Map<List<String>, Integer> combinations = new HashMap<>();
  private final Map<String, Long> shops = new HashMap<>();
  private long largestBucket;

  StoredCounts(Client shard, String table) {
    String counter = "_quire_counter_" + table;
    String values = "IFNULL(status, '-'), IFNULL(shop, '-')";
    List<String> names = List.copyOf(NUMBERS.keySet());
    String fields = values + ", " + names.stream().map(NUMBERS::get).collect(joining(", "));
    shard.run("START TRANSACTION READ ONLY");
    List<List<String>> stored =
        shard.rows(
            "SELECT _quire_id, _quire_rows, HEX(_quire_data) FROM %s WHERE _quire_kind IN (0, 100) ORDER BY _quire_kind DESC"
                .formatted(counter));
    List<List<String>> groups =
        shard.rows(
            "SELECT _quire_family, _quire_scope, _quire_combination, _quire_rows, %s FROM _quire_groups_%s WHERE _quire_family < 128 ORDER BY 1"
                .formatted(values, table));
    List<Signed> rows = new ArrayList<>();
    for (List<String> row :
        shard.rows(
            "SELECT 1, %s FROM %s UNION ALL SELECT -_quire_rows, %1$s FROM %s WHERE _quire_kind > 100 AND _quire_rows <> 0"
                .formatted(fields, table, counter))) {
      Map<String, @Nullable BigInteger> numbers = new HashMap<>();
      for (int i = 0; i < names.size(); i++) {
        String text = row.get(3 + i);
        numbers.put(names.get(i), text.equals("\\N") ? null : new BigInteger(text));
      }
      rows.add(new Signed(Long.parseLong(row.get(0)), row.subList(1, 3), numbers));
    }
    shard.run("COMMIT");

    header = Header.decode(HexFormat.of().parseHex(stored.get(0).get(2)));
    for (List<String> node : stored.subList(1, stored.size())) {
      nodes.put(Long.parseLong(node.get(0)), Node.decode(HexFormat.of().parseHex(node.get(2))));
    }
    assertThat(Long.parseLong(stored.get(0).get(1)))
        .isEqualTo(rows.stream().mapToLong(Signed::rows).sum());
    checkGroups(groups, rows);
    checkTrees(header.root(), rows);
    Map<String, List<Signed>> byShop = new HashMap<>();
    rows.forEach(
        row -> byShop.computeIfAbsent(shopOf(row.values), s -> new ArrayList<>()).add(row));
    shops.forEach((shop, scope) -> checkTrees(scope, byShop.getOrDefault(shop, List.of())));
  }

  Header header() {
    return header;
  }

  /** Those that have a scope, in lower case. */
  Set<String> shops() {
    return shops.keySet();
  }

  long largestBucket() {
    return largestBucket;
  }

  int nodes() {
    return nodes.size();
  }

  int strayNodes() {
    return nodes.size() - reached.size();
  }

  /** The column's collation ignores case. */
  private static String shopOf(List<String> values) {
    return values.get(1).toLowerCase(Locale.ROOT);
  }

  private List<String> combined(List<String> values) {
    return List.of(values.get(0), header.scoped().contains("shop") ? "-" : values.get(1));
  }

  private void checkGroups(List<List<String>> groups, List<Signed> rows) {
    assertThat(header.countBy()).isEqualTo(COUNT_BY);
    Map<List<Object>, Long> counted = new HashMap<>();
    for (List<String> group : groups) {
      List<String> values = group.subList(4, 6);
      int combination = Integer.parseInt(group.get(2));
      long scope = Long.parseLong(group.get(1));
      if (group.get(0).equals("0")) {
        assertThat(combinations.put(values, combination)).isNull();
      } else {
        assertThat(combinations).containsEntry(combined(values), combination);
        assertThat(shops.computeIfAbsent(shopOf(values), shop -> scope)).isEqualTo(scope);
      }
      assertThat(counted.put(List.of(group.get(0), values), Long.parseLong(group.get(3)))).isNull();
    }
    assertThat(shops.values()).doesNotHaveDuplicates();
    Map<List<Object>, Long> expected = new HashMap<>();
    boolean complete = header.scoped().contains("shop") && header.partial().isEmpty();
    for (Signed row : rows) {
      expected.merge(List.of("0", combined(row.values)), row.rows, Long::sum);
      if (complete || shops.containsKey(shopOf(row.values))) {
        expected.merge(List.of("2", row.values), row.rows, Long::sum);
      }
    }
    Stream.of(counted, expected).forEach(sums -> sums.values().removeIf(sum -> sum == 0));
    assertThat(counted).isEqualTo(expected);
  }

  private void checkTrees(long scope, List<Signed> rows) {
    for (int order = 0; order < header.orders().size(); order++) {
      List<String> columns =
          COLUMN.matcher(header.orders().get(order)).results().map(name -> name.group(1)).toList();
      List<Keyed> keys = new ArrayList<>();
      for (Signed row : rows) {
        List<@Nullable BigInteger> numbers = new ArrayList<>();
        columns.forEach(column -> numbers.add(row.numbers.get(column)));
        // One that has no number is in unfolded rows only, which cancel out.
        int combination = combinations.getOrDefault(combined(row.values), -1);
        keys.add(new Keyed(RankKey.of(numbers), combination, row.rows));
      }
      keys.sort(Comparator.comparing(Keyed::key));
      check(scope + order, nodes.getOrDefault(scope + order, Node.EMPTY), RankKey.START, keys);
    }
  }

  private void check(long id, Node node, RankKey from, List<Keyed> keys) {
    assertThat(!nodes.containsKey(id) || reached.add(id)).isTrue();
    List<Node.Entry> entries = node.entries();
    assertThat(entries.get(0).from()).isEqualTo(from);
    int start = 0;
    for (int i = 0; i < entries.size(); i++) {
      Node.Entry entry = entries.get(i);
      Map<Integer, Long> difference = new TreeMap<>();
      int end = start;
      for (;
          end < keys.size()
              && (i + 1 == entries.size()
                  || keys.get(end).key.compareTo(entries.get(i + 1).from()) < 0);
          end++) {
        difference.merge(keys.get(end).combination, keys.get(end).rows, Long::sum);
      }
      for (int each = 0; each < entry.counts().size(); each++) {
        difference.merge(entry.counts().combination(each), -entry.counts().rows(each), Long::sum);
      }
      difference.values().removeIf(rows -> rows == 0);
      assertThat(difference).as("rows that entry %s of node %s lacks", i, id).isEmpty();
      if (entry.isBucket()) {
        largestBucket = Math.max(largestBucket, entry.counts().total());
      } else {
        Node child = Objects.requireNonNull(nodes.get(entry.child()));
        check(entry.child(), child, entry.from(), keys.subList(start, end));
      }
      start = end;
    }
  }
}
