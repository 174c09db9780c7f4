package io.quire.router.xa;

import io.quire.router.config.Database;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Who waits for whose row locks, over all servers. No server sees a cycle that leaves it.
 *
 * <p>A statement that could wait on one server while its transaction holds locks on another starts
 * with a comment that lists its connections. So any gateway can join up the servers' waits from
 * what they show, and all choose the same victim.
 */
public final class WaitGraph {
  private static final Pattern LABEL =
      Pattern.compile("/\\* quire (\\d{1,19})((?: \\w+:\\d+){0,200})");

  /** A wait whose blocker the server does not name counts only once it is this old. */
  private static final int GUESS_SECONDS = 3;

  private static final int MOST_VICTIMS = 16;

  /**
   * One connection's wait. Connections are named by {@link #name}.
   *
   * @param statement the start of what it is running
   * @param blocker null if the server does not say
   */
  public record Wait(String waiter, String statement, long seconds, @Nullable String blocker) {}

  /** The transaction to which a connection belongs, for those that a waiting statement lists. */
  private final Map<String, Long> owners = new HashMap<>();

  private final Map<String, Set<String>> waitsFor = new TreeMap<>();
  private final Set<String> guessing = new HashSet<>();

  public WaitGraph(List<Wait> waits) {
    for (Wait wait : waits) {
      Matcher label = LABEL.matcher(wait.statement);
      if (label.lookingAt()) {
        List<String> connections = List.of(label.group(2).strip().split(" "));
        if (connections.contains(wait.waiter)) {
          connections.forEach(
              connection -> owners.put(connection, Long.parseUnsignedLong(label.group(1))));
        }
      }
    }
    List<Wait> old =
        waits.stream()
            .filter(wait -> wait.seconds >= GUESS_SECONDS && owners.containsKey(wait.waiter))
            .toList();
    for (Wait wait : waits) {
      if (wait.blocker != null) {
        link(wait.waiter, wait.blocker);
      } else if (old.contains(wait)) {
        guessBlockers(wait, old);
      }
    }
  }

  /** A server's name in labels, which is the same on every gateway. */
  public static String tag(ShardMap map, Server server) {
    String label =
        map.databases().stream()
            .filter(each -> each.server().equals(server))
            .map(Database::label)
            .sorted()
            .findFirst()
            .orElseThrow();
    return Long.toString(
        XaParticipant.hash(map.home().name() + "\0" + label) >>> 32, Character.MAX_RADIX);
  }

  public static String name(String tag, long thread) {
    return tag + ":" + thread;
  }

  public static String label(long transaction, List<String> connections) {
    return "/* quire " + transaction + " " + String.join(" ", connections) + " */ ";
  }

  /**
   * The transactions to roll back. Shortest cycles go first, since a longer one may only pass
   * through a queue behind them.
   */
  public Set<Long> victims() {
    Map<String, Long> transactions = new TreeMap<>();
    owners.values().forEach(id -> transactions.put(Long.toString(id), id));
    Set<Long> victims = new HashSet<>();
    while (victims.size() < MOST_VICTIMS) {
      List<String> cycle =
          transactions.keySet().stream()
              .map(this::cycleThrough)
              .filter(each -> !each.isEmpty())
              .min(Comparator.comparing(List::size))
              .orElse(List.of());
      if (cycle.isEmpty()) {
        break;
      }
      // Ids grow with time, and the youngest has the least to lose.
      long victim =
          cycle.stream()
              .filter(transactions::containsKey)
              .mapToLong(transactions::get)
              .max()
              .orElseThrow();
      victims.add(victim);
      waitsFor.remove(Long.toString(victim));
      if (cycle.stream().anyMatch(guessing::contains)) {
        break;
      }
    }
    return victims;
  }

  /**
   * Any transaction that has a connection to this server, and has long been waiting on another, may
   * be the one.
   */
  private void guessBlockers(Wait wait, List<Wait> old) {
    String server = wait.waiter.substring(0, wait.waiter.indexOf(':') + 1);
    Set<String> waitingElsewhere =
        old.stream()
            .filter(other -> !other.waiter.startsWith(server))
            .map(other -> node(other.waiter))
            .collect(Collectors.toSet());
    guessing.add(node(wait.waiter));
    owners.keySet().stream()
        .filter(
            connection ->
                connection.startsWith(server) && waitingElsewhere.contains(node(connection)))
        .forEach(connection -> link(wait.waiter, connection));
  }

  private void link(String waiter, String blocker) {
    if (!node(waiter).equals(node(blocker))) {
      waitsFor.computeIfAbsent(node(waiter), ignored -> new TreeSet<>()).add(node(blocker));
    }
  }

  private String node(String connection) {
    return Objects.toString(owners.get(connection), connection);
  }

  /** The members of a shortest cycle, or none. */
  private List<String> cycleThrough(String start) {
    Map<String, String> reachedFrom = new HashMap<>();
    Deque<String> queue = new ArrayDeque<>(List.of(start));
    while (!queue.isEmpty() && !reachedFrom.containsKey(start)) {
      String waiter = queue.remove();
      for (String blocker : waitsFor.getOrDefault(waiter, Set.of())) {
        if (reachedFrom.putIfAbsent(blocker, waiter) == null) {
          queue.add(blocker);
        }
      }
    }
    List<String> cycle = new ArrayList<>();
    for (String member = reachedFrom.get(start);
        member != null && !cycle.contains(member);
        member = reachedFrom.get(member)) {
      cycle.add(member);
    }
    return cycle;
  }
}
