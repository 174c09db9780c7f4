package io.quire.it.transaction;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/**
 * What clients wrote and read, and when. Each writer owns a few cells, and its commit number {@code
 * n} stores {@code n} in some of them. So a value that is read names the commit that it came from,
 * and the next commit of that cell is one that the read missed.
 */
final class History {
  static final int CELLS_EACH = 4;

  /** Times are those of {@link System#nanoTime}. */
  record Commit(int writer, int number, Set<Integer> cells, long began, long acknowledged) {}

  /** All values are meant to be from one snapshot. */
  record Read(String how, Map<Integer, Integer> values, long began, long ended) {}

  enum Fault {
    TORN_READ,
    LOST_UPDATE,
    /** A commit is seen without one that was acknowledged before it began. */
    OUT_OF_ORDER,
    MISSES_WHAT_WAS_ACKNOWLEDGED,
    MISSES_WHAT_WAS_SEEN
  }

  private final Queue<Commit> commits = new ConcurrentLinkedQueue<>();
  private final Queue<Read> reads = new ConcurrentLinkedQueue<>();
  private final Queue<String> increments = new ConcurrentLinkedQueue<>();

  void add(Commit commit) {
    commits.add(commit);
  }

  void add(Read read) {
    reads.add(read);
  }

  /** A committed transaction found this value under the counter's lock, and stored the next. */
  void addIncrement(int counter, long from) {
    increments.add("counter " + counter + " from " + from);
  }

  String summary() {
    return "%d commits, %d reads and %d increments"
        .formatted(commits.size(), reads.size(), increments.size());
  }

  /** Examples of each fault. Every commit that began must have been recorded. */
  Map<Fault, List<String>> faults() {
    Map<Fault, List<String>> faults = new EnumMap<>(Fault.class);
    BiConsumer<Fault, String> note =
        (fault, example) -> {
          List<String> examples = faults.computeIfAbsent(fault, ignored -> new ArrayList<>());
          if (examples.size() < 3) {
            examples.add(example);
          }
        };
    Set<String> distinct = new HashSet<>();
    increments.stream()
        .filter(each -> !distinct.add(each))
        .forEach(each -> note.accept(Fault.LOST_UPDATE, each));

    Map<Integer, NavigableMap<Integer, Commit>> byCell = new HashMap<>();
    for (Commit commit : commits) {
      commit.cells.forEach(
          cell ->
              byCell.computeIfAbsent(cell, ignored -> new TreeMap<>()).put(commit.number, commit));
    }
    Map<Commit, Long> firstSeen = new HashMap<>();
    for (Read read : reads) {
      seen(read, byCell).forEach(commit -> firstSeen.merge(commit, read.ended, Math::min));
    }
    for (Read read : reads) {
      List<Commit> seen = seen(read, byCell);
      for (Commit missed : missed(read, byCell)) {
        Consumer<Fault> found = fault -> note.accept(fault, read + " lacks " + missed);
        if (seen.contains(missed)) {
          found.accept(Fault.TORN_READ);
        } else if (seen.stream().anyMatch(later -> missed.acknowledged < later.began)) {
          found.accept(Fault.OUT_OF_ORDER);
        }
        if (missed.acknowledged < read.began) {
          found.accept(Fault.MISSES_WHAT_WAS_ACKNOWLEDGED);
        } else if (firstSeen.getOrDefault(missed, Long.MAX_VALUE) < read.began) {
          found.accept(Fault.MISSES_WHAT_WAS_SEEN);
        }
      }
    }
    return faults;
  }

  private static List<Commit> seen(Read read, Map<Integer, NavigableMap<Integer, Commit>> byCell) {
    return read.values.entrySet().stream()
        .filter(cell -> cell.getValue() > 0)
        .map(cell -> requireNonNull(byCell.get(cell.getKey()).get(cell.getValue()), read::toString))
        .toList();
  }

  private static List<Commit> missed(
      Read read, Map<Integer, NavigableMap<Integer, Commit>> byCell) {
    return read.values.entrySet().stream()
        .map(
            cell ->
                byCell.getOrDefault(cell.getKey(), new TreeMap<>()).higherEntry(cell.getValue()))
        .filter(Objects::nonNull)
        .map(Map.Entry::getValue)
        .toList();
  }
}
