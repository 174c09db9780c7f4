package io.quire.router.catalog;

import io.quire.protocol.error.SqlError;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.vertx.core.Future;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What this gateway's watches have found of one kind of thing that triggers keep. A verdict holds
 * for a reader if it was reached after the last DDL on the table, which a {@link DdlProbe} dates.
 */
public final class Verdicts {
  /** A reader whom the watch has not answered by then does without. */
  private static final long PATIENCE_MILLIS = 2_000;

  /** A table is missing or not to be opened, or the statement could not be prepared again. */
  private static final int[] NOT_PROBED = {
    SqlError.NO_SUCH_TABLE, 1044, 1049, 1100, 1104, 1142, 1243, 1290, 1412, 1615, 1792
  };

  /**
   * Of one physical table.
   *
   * @param version of the counter or index that was checked
   * @param checkedAt the {@link System#nanoTime} at which that check began
   * @param guarded the tables on which DDL outdates it, its own included
   */
  public record Verdict(
      String version, boolean sound, long checkedAt, List<PhysicalTable> guarded) {}

  /**
   * What a reader would like to rely on.
   *
   * @param unchangedSince what its probe gave
   */
  public record Claim(TableShard part, String version, long unchangedSince) {}

  /** Checks tables of one server. */
  public interface Watch {
    /** Ends when a check that began after this call has been published, or cannot be expected. */
    Future<?> check(List<PhysicalTable> tables);
  }

  private final Map<Server, Map<PhysicalTable, Verdict>> byServer = new ConcurrentHashMap<>();
  private final Map<Server, Watch> watches = new ConcurrentHashMap<>();

  Verdicts() {}

  /** Whether a probe failed in a way that leaves the reader's transaction fit to read the rows. */
  public static boolean isNotProbed(Throwable failure) {
    return SqlError.is(failure, NOT_PROBED);
  }

  public void register(Server server, Watch watch) {
    watches.put(server, watch);
  }

  /** Replaces all of one server's. */
  public void publish(Server server, Map<PhysicalTable, Verdict> verdicts) {
    byServer.put(server, Map.copyOf(verdicts));
  }

  /** Those that have a verdict, in an order that differs from one gateway to the next. */
  public Set<PhysicalTable> tablesOn(Server server) {
    return byServer.getOrDefault(server, Map.of()).keySet();
  }

  /** It may be older than the last DDL. */
  public @Nullable Verdict latest(PhysicalTable table) {
    return byServer.getOrDefault(table.server(), Map.of()).get(table);
  }

  /** The tables whose claims hold. All must be on one server, whose watch is asked if need be. */
  public Future<List<TableShard>> confirm(List<Claim> claims) {
    List<TableShard> confirmed = holding(claims);
    if (confirmed.size() == claims.size()) {
      return Future.succeededFuture(confirmed);
    }
    return check(claims.stream().filter(this::isOpen).map(claim -> claim.part.table()).toList())
        .map(ignored -> holding(claims));
  }

  /** Has the watch check tables of one server, and waits for that briefly. It never fails. */
  public Future<?> check(List<PhysicalTable> tables) {
    Watch watch = tables.isEmpty() ? null : watches.get(tables.get(0).server());
    return watch == null
        ? Future.succeededFuture()
        : watch.check(tables).timeout(PATIENCE_MILLIS, TimeUnit.MILLISECONDS).otherwiseEmpty();
  }

  private List<TableShard> holding(List<Claim> claims) {
    return claims.stream().filter(this::holds).map(Claim::part).toList();
  }

  private boolean holds(Claim claim) {
    Verdict verdict = latest(claim.part.table());
    return verdict != null
        && verdict.sound
        && verdict.version.equals(claim.version)
        && verdict.checkedAt - claim.unchangedSince > 0;
  }

  /** The watch needs no reminder of a version that it has found wanting. */
  private boolean isOpen(Claim claim) {
    Verdict verdict = latest(claim.part.table());
    return verdict == null
        || !verdict.version.equals(claim.version)
        || (verdict.sound && !holds(claim));
  }
}
