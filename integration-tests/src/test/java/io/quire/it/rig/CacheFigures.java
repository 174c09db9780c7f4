package io.quire.it.rig;

import java.util.List;

/** What SHOW QUIRE CACHE says of one gateway, or by how much that changed. */
public record CacheFigures(long localHits, long redisHits, long misses) {
  public static final CacheFigures UNUSED = new CacheFigures(0, 0, 0);
  public static final CacheFigures LOCAL_HIT = new CacheFigures(1, 0, 0);
  public static final CacheFigures REDIS_HIT = new CacheFigures(0, 1, 0);
  public static final CacheFigures MISS = new CacheFigures(0, 0, 1);

  private static final String SHOW = "SHOW QUIRE CACHE";

  public static CacheFigures of(Client gateway) {
    List<List<String>> rows = gateway.rows(SHOW);
    return new CacheFigures(
        sum(rows, "local", 4), sum(rows, "master", 4), sum(rows, "local|master", 5));
  }

  public static CacheFigures during(Client gateway, Runnable action) {
    CacheFigures before = of(gateway);
    action.run();
    CacheFigures after = of(gateway);
    return new CacheFigures(
        after.localHits - before.localHits,
        after.redisHits - before.redisHits,
        after.misses - before.misses);
  }

  /** Once this returns, those nodes also have all that the gateway has sent them before. */
  public static void awaitNodes(Client gateway, int count) {
    Await.until(
        "the gateway reaches " + count + " Redis nodes",
        () ->
            gateway.rows(SHOW).stream()
                    .filter(row -> row.get(0).matches("master|replica") && row.get(3).equals("up"))
                    .count()
                == count);
  }

  private static long sum(List<List<String>> rows, String kinds, int column) {
    return rows.stream()
        .filter(row -> row.get(0).matches(kinds))
        .mapToLong(row -> Long.parseLong(row.get(column)))
        .sum();
  }
}
