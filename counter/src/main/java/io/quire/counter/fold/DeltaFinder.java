package io.quire.counter.fold;

import static java.util.stream.Collectors.joining;

import io.quire.counter.store.CounterTable;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Finds the counters of one shard that have deltas. Each step asks a few of them in one statement,
 * so that its cost does not depend on how many there are.
 */
final class DeltaFinder {
  private static final int TABLES_PER_STEP = 64;

  /** After so many deltas on the server, all counters are asked without the usual pauses. */
  private static final int MANY_DELTAS = 256;

  /** Steps left out between rounds while nothing is written, when only a late commit can show. */
  private static final int IDLE_STEPS = 2;

  private static final Duration LIST_LIFE = Duration.ofSeconds(10);

  private final Collection<String> mapped;
  private final Duration leastListLife;
  private List<String> tables = List.of();
  private long listedAt = System.nanoTime() - LIST_LIFE.toNanos();
  private boolean writtenSinceListed;
  private int position;
  private long deltasSinceHurry;
  private int stepsInHurry;
  private boolean writtenLately;
  private int stepsToRest;

  /**
   * @param mapped the shard's tables in the map
   */
  DeltaFinder(Collection<String> mapped, Duration leastListLife) {
    this.mapped = mapped;
    this.leastListLife = leastListLife;
  }

  /** Tells it of about so many new deltas anywhere on the server. */
  void noteWritten(long deltas) {
    if (deltas > 0) {
      writtenSinceListed = true;
      writtenLately = true;
      stepsToRest = 0;
    }
    deltasSinceHurry += deltas;
    if (deltasSinceHurry >= MANY_DELTAS) {
      deltasSinceHurry = 0;
      // One more, which hears whether the writing goes on.
      stepsInHurry = 2 + (tables.size() - 1) / TABLES_PER_STEP;
    }
  }

  /** Whether the next step should come soon. */
  boolean isInHurry() {
    return stepsInHurry > 0;
  }

  /**
   * Those of the next few tables that have deltas, or could not be asked.
   *
   * @param wanted whether a table is worth asking
   */
  List<String> step(AdminConnection shard, Predicate<String> wanted) {
    stepsInHurry = Math.max(0, stepsInHurry - 1);
    if (position >= tables.size()) {
      if (stepsToRest > 0) {
        stepsToRest--;
        return List.of();
      }
      stepsToRest = writtenLately ? 0 : IDLE_STEPS;
      writtenLately = false;
      position = 0;
      Duration life = writtenSinceListed ? leastListLife : LIST_LIFE;
      if (System.nanoTime() - listedAt >= life.toNanos()) {
        list(shard);
      }
    }
    int from = position;
    position = Math.min(tables.size(), from + TABLES_PER_STEP);
    return withDeltas(shard, tables.subList(from, position).stream().filter(wanted).toList());
  }

  /** As they were last listed. */
  List<String> tables() {
    return tables;
  }

  /** Also those that the map no longer has, since their triggers go on writing. */
  private void list(AdminConnection shard) {
    Set<String> existing =
        Set.copyOf(new Dictionary(shard).tablesStartingWith(CounterTable.name("")));
    Set<String> names = new TreeSet<>(mapped);
    if (!existing.isEmpty()) {
      new MetadataStore(shard)
          .rows(MetadataTable.FINGERPRINTS, "SELECT table_name FROM " + MetadataTable.FINGERPRINTS)
          .forEach(row -> names.add(row.text(0)));
    }
    tables =
        names.stream()
            .filter(
                name ->
                    existing.contains(CounterTable.name(name))
                        || existing.contains(CounterTable.name(name).toLowerCase(Locale.ROOT)))
            .toList();
    listedAt = System.nanoTime();
    writtenSinceListed = false;
  }

  private List<String> withDeltas(AdminConnection shard, List<String> some) {
    if (some.isEmpty()) {
      return some;
    }
    String sql =
        IntStream.range(0, some.size())
            .mapToObj(
                i ->
                    "(SELECT %s AS n FROM %s WHERE %s LIMIT 1)"
                        .formatted(
                            i,
                            SqlBuilder.quoted(CounterTable.name(some.get(i))),
                            DeltaQueries.FOLDABLE))
            .collect(joining(" UNION ALL ", DeltaQueries.IMPATIENT_SELECT + "n FROM (", ") AS x"));
    try {
      return shard.rows(sql).stream().map(row -> some.get((int) row.number(0))).toList();
    } catch (SqlError failure) {
      boolean gone = failure.code() == SqlError.NO_SUCH_TABLE;
      if (!gone && !DeltaQueries.metLock(failure)) {
        return some;
      }
      writtenSinceListed |= gone;
      if (some.size() == 1) {
        return gone ? List.of() : some;
      }
      List<String> found = new ArrayList<>();
      some.forEach(table -> found.addAll(withDeltas(shard, List.of(table))));
      return found;
    }
  }
}
