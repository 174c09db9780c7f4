package io.quire.router.txn;

import io.quire.protocol.wire.TextRow;
import io.quire.router.config.Server;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.XaParticipants;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One comparison of the commit records in a reader's snapshots. An exact one goes through each pair
 * of its servers. A reader of all servers can instead hold their sums against the {@link Total},
 * which takes the same few rows on each server however many there are.
 */
final class RecordComparison {
  /**
   * The XOR of all sums, in the latest snapshots that passed an exact comparison. Whole commits
   * leave it as it is. Lost ones do not, nor those that reach a server outside this map, so it is
   * learnt and not taken to be 0. All event loops share it.
   */
  static final class Total {
    private volatile @Nullable Known known;
  }

  private record Known(XaParticipants participants, long value) {}

  private final TransactionRuntime runtime;
  private final Branches branches;
  private final XaParticipants participants;
  private final Map<XaParticipant, List<TextRow>> digests = new HashMap<>();
  private final boolean readsAll;

  /** Null in an exact comparison. */
  private final @Nullable Known expected;

  /** Those whose records are read, or empty for all. */
  private final List<Long> peers;

  RecordComparison(
      TransactionRuntime runtime, Branches branches, XaParticipants participants, boolean exact) {
    this.runtime = runtime;
    this.branches = branches;
    this.participants = participants;
    long compared = participants.byServer().keySet().stream().filter(this::reads).count();
    this.readsAll = compared == participants.byServer().size();
    Known known = runtime.order().total().known;
    boolean bySums =
        !exact
            && readsAll
            && known != null
            && known.participants.equals(participants)
            && sumsCoverCommits();
    this.expected = bySums ? known : null;
    this.peers =
        readsAll || compared < 2
            ? List.of()
            : participants.possibleIds().entrySet().stream()
                .filter(each -> reads(each.getValue()))
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
  }

  boolean isExact() {
    return expected == null;
  }

  /** The query whose rows {@link #add} takes. */
  String sql(XaParticipant participant) {
    if (expected != null) {
      return participant.sums().digestSql();
    }
    if (!peers.isEmpty()) {
      return participant.digestSql(peers);
    }
    return readsAll && runtime.order().keepsSums()
        ? participant.digestWithSumsSql()
        : participant.digestSql();
  }

  void add(XaParticipant participant, List<TextRow> rows) {
    digests.put(participant, rows);
  }

  /** If it is not exact, false may also mean that the total has changed for another reason. */
  boolean agrees() {
    Known found = total();
    if (expected != null) {
      if (found == null) {
        runtime.order().total().known = null;
      }
      return found != null && found.value == expected.value && sumsCoverCommits();
    }
    boolean agree = pairsAgree();
    if (agree && found != null) {
      runtime.order().total().known = found;
    }
    return agree;
  }

  private boolean reads(Server server) {
    return branches.on(server) != null;
  }

  private boolean sumsCoverCommits() {
    return participants.byServer().keySet().stream().allMatch(runtime.order()::sumsCoverCommits);
  }

  /** Null unless every server's sums were read. */
  private @Nullable Known total() {
    long[] sums =
        digests.values().stream()
            .flatMap(List::stream)
            .filter(row -> row.number(0) == XaParticipant.SUM)
            .mapToLong(row -> row.number(1))
            .toArray();
    return sums.length == participants.byServer().size()
        ? new Known(participants, Arrays.stream(sums).reduce(0, (a, b) -> a ^ b))
        : null;
  }

  private boolean pairsAgree() {
    Map<List<Long>, Long> unmatched = new HashMap<>();
    for (Map.Entry<XaParticipant, List<TextRow>> each : digests.entrySet()) {
      long site = each.getKey().id();
      if (!hasRows(each.getKey())) {
        runtime.participants().doubt();
      }
      for (TextRow row : each.getValue()) {
        long peer = row.number(0);
        unmatched.merge(
            List.of(Math.min(site, peer), Math.max(site, peer)), row.number(1), (a, b) -> a ^ b);
      }
    }
    // A replica that has yet to get its commit records has none of the commits that its peers
    // count.
    Set<Long> read = new HashSet<>();
    participants
        .possibleIds()
        .forEach(
            (id, server) -> {
              XaParticipant participant = participants.byServer().get(server);
              boolean lags = runtime.map().readOnly() && reads(server);
              if (participant == null
                  ? lags
                  : participant.id() == id && (lags || hasRows(participant))) {
                read.add(id);
              }
            });
    return unmatched.entrySet().stream()
        .noneMatch(pair -> pair.getValue() != 0 && read.containsAll(pair.getKey()));
  }

  private boolean hasRows(XaParticipant participant) {
    return digests.getOrDefault(participant, List.of()).stream()
        .anyMatch(row -> row.number(0) != XaParticipant.SUM);
  }
}
