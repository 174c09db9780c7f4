package io.quire.it.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Generated statements get the oracle's labels, types, raw values, affected rows and error numbers,
 * and none is refused. Each round has its own seed, schema and protocol.
 */
class GeneratedSqlIT {
  private static final int USUAL_STATEMENTS = 2_000;
  private static final long FIRST_SEED = Long.getLong("quire.fuzz.seed", 1);
  private static final int PER_ROUND = Integer.getInteger("quire.fuzz.round", 500);
  private static final int GATEWAYS = Integer.getInteger("quire.fuzz.gateways", 1);

  private long nextSeed = FIRST_SEED;
  private Round.Outcome total = new Round.Outcome(0, 0, 0, 0, List.of());

  @Test
  void theGatewayAnswersAsOneMySql() {
    play("generated", Round::play, USUAL_STATEMENTS);
    assertThat(total.failedAlike())
        .as("statements that are errors, and so compare no rows")
        .isLessThan(total.sent() / 10);
  }

  @Test
  void uniqueAndForeignKeysHoldAsOnOneMySql() {
    play("keys", Round::playWithKeys, USUAL_STATEMENTS / 4);
    assertThat(total.failedAlike())
        .as("statements that a key has stopped")
        .isBetween(total.sent() / 50, total.sent() / 4);
  }

  private interface Workload {
    Round.Outcome play(Deployment deployment, long seed, int statements);
  }

  private void play(String name, Workload workload, int usual) {
    int statements = Integer.getInteger("quire.fuzz.statements", usual);
    CompletableFuture.allOf(
            IntStream.range(0, GATEWAYS)
                .mapToObj(
                    gateway ->
                        CompletableFuture.runAsync(
                            () -> playRounds(name + gateway, workload, statements),
                            task -> new Thread(task).start()))
                .toArray(CompletableFuture<?>[]::new))
        .join();
    assertThat(total.differences().stream().limit(3)).isEmpty();
    assertThat(total.otherWidths() + total.otherPlans()).isLessThan(total.sent() / 50);
  }

  private void playRounds(String name, Workload workload, int statements) {
    try (Deployment deployment = new Deployment(name, Table.MAP).withoutTls().serve()) {
      for (long seed = takeSeed();
          (seed - FIRST_SEED) * PER_ROUND < statements;
          seed = takeSeed()) {
        note(seed, workload.play(deployment, seed, PER_ROUND));
      }
    }
  }

  private synchronized long takeSeed() {
    return nextSeed++;
  }

  private synchronized void note(long seed, Round.Outcome outcome) {
    total = total.plus(outcome);
    System.out.printf(
        "Seed %d: %,d statements so far, %,d of them errors on both, %,d with other widths, %d as without indexes, %d differences%n",
        seed,
        total.sent(),
        total.failedAlike(),
        total.otherWidths(),
        total.otherPlans(),
        total.differences().size());
  }
}
