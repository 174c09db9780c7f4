package io.quire.bench;

import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/** Times contenders in turns, so that a busy moment of the machine slows them all alike. */
final class Race {
  private static final int UNTIMED_ROUNDS = 2;

  private Race() {}

  /** Each contender's times, in their order. In a round, all are asked for the same offset. */
  static List<Timings> run(List<Contender> contenders, LongSupplier offsets, int rounds)
      throws SQLException {
    int size = contenders.size();
    List<List<Double>> times = Stream.<List<Double>>generate(ArrayList::new).limit(size).toList();
    for (int round = 0; round < UNTIMED_ROUNDS + rounds; round++) {
      long offset = offsets.getAsLong();
      List<String> agreed = null;
      for (int turn = 0; turn < size; turn++) {
        int index = (round + turn) % size;
        Contender contender = contenders.get(index);
        String sql = contender.sql().apply(offset);
        long start = System.nanoTime();
        List<String> answer = Jdbc.query(contender.connection(), sql);
        long elapsed = System.nanoTime() - start;
        if (agreed != null && !agreed.equals(answer)) {
          throw new IllegalStateException(
              "The answers differ. For %s%n%s gave %s%nand %s gave %s"
                  .formatted(
                      sql, contender.name(), answer, contenders.get(round % size).name(), agreed));
        }
        agreed = answer;
        if (round >= UNTIMED_ROUNDS) {
          times.get(index).add(elapsed / 1e6);
        }
      }
    }
    return times.stream().map(Timings::new).toList();
  }
}
