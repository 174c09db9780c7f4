package io.quire.it.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.CacheFigures;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Redis;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Generated rounds with the cache on and {@link Revisits} between their statements. */
@LongRun
class GeneratedCacheIT {
  private static final int STATEMENTS = Integer.getInteger("quire.cache.statements", 1_200);
  private static final long FIRST_SEED = Long.getLong("quire.fuzz.seed", 1);
  private static final int PER_ROUND = 1_000;

  @AutoClose private final Redis redis = new Redis("generated-redis");

  /** Each lasts until the next. */
  private final List<Runnable> upsets =
      List.of(
          () -> redis.call("SAVE"),
          redis::pause,
          redis::resume,
          redis::kill,
          this::restoreTheOldDump,
          () -> redis.call("FLUSHALL"),
          this::restoreTheOldDump);

  private int upset;
  private List<Deployment> gateways;

  @Test
  void theCacheChangesNoAnswer() {
    String tables = (Table.MAP + Revisits.MAP).replace("physical:", "cache: true, physical:");
    try (Deployment first =
            withRedis(new Deployment("generated_cache", tables).withoutTls()).serve();
        Deployment second = first.sibling().serve();
        Client one = first.connect();
        Client other = second.connect()) {
      gateways = List.of(first, second);
      Round.Outcome total = new Round.Outcome(0, 0, 0, 0, List.of());
      for (long seed = FIRST_SEED; total.sent() < STATEMENTS; seed++) {
        try (Revisits revisits =
            new Revisits(first, second, seed, () -> upsets.get(upset++ % upsets.size()).run())) {
          total = total.plus(Round.play(first, seed, PER_ROUND, revisits));
        }
        System.out.printf(
            "Seed %d: %,d statements so far, %d upsets of Redis, %s and %s, %d differences%n",
            seed,
            total.sent(),
            upset,
            CacheFigures.of(one),
            CacheFigures.of(other),
            total.differences().size());
      }
      assertThat(total.differences().stream().limit(3)).isEmpty();
      assertThat(total.failedAlike()).isLessThan(total.sent() / 10);
      assertThat(upset).isGreaterThanOrEqualTo(upsets.size());
      assertThat(CacheFigures.of(one).localHits()).isPositive();
      assertThat(CacheFigures.of(one).redisHits() + CacheFigures.of(other).redisHits())
          .isPositive();
    }
  }

  private Deployment withRedis(Deployment deployment) {
    deployment.setMap(deployment.map() + "redis: '" + redis.url() + "'\n");
    return deployment;
  }

  /** Waits for the gateways, or they would hardly ever read what was restored. */
  private void restoreTheOldDump() {
    redis.restart();
    for (Deployment gateway : gateways) {
      try (Client client = gateway.connect()) {
        CacheFigures.awaitNodes(client, 1);
      }
    }
  }
}
