package io.quire.bench;

import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;

/** One contender at one piece of work, with the times that it has taken so far. */
final class Runner {
  /** One call, with its whole answer. */
  interface Call {
    List<String> at(long offset) throws SQLException;
  }

  /** Untimed work after each call, such as undoing a write. */
  interface Cleanup {
    void after(long offset) throws SQLException;
  }

  private final String name;
  private final Call call;
  private final Answers answers;
  private final LongSupplier offsets;
  private Cleanup cleanup = offset -> {};
  private final List<Double> milliseconds = new ArrayList<>();
  private final List<Double> rowsRead = new ArrayList<>();

  Runner(String name, Call call, Answers answers) {
    this(name, call, answers, answers::anyOffset);
  }

  Runner(String name, Call call, Answers answers, LongSupplier offsets) {
    this.offsets = offsets;
    this.name = name;
    this.call = call;
    this.answers = answers;
  }

  Runner(String name, Connection connection, LongFunction<String> sql, Answers answers) {
    this(name, offset -> Jdbc.query(connection, sql.apply(offset)), answers);
  }

  Runner withCleanup(Cleanup work) {
    cleanup = work;
    return this;
  }

  String name() {
    return name;
  }

  /**
   * Calls at least once, and again until the time is up. Gives each call's time, and keeps none.
   */
  List<Double> repeat(Duration time) throws SQLException {
    List<Double> times = new ArrayList<>();
    long deadline = System.nanoTime() + time.toNanos();
    do {
      long offset = offsets.getAsLong();
      long start = System.nanoTime();
      List<String> answer = call.at(offset);
      times.add((System.nanoTime() - start) / 1e6);
      cleanup.after(offset);
      answers.check(name, offset, answer);
    } while (System.nanoTime() - deadline < 0);
    return times;
  }

  /** As {@link #repeat}, and keeps the times unless the first call was shorter than this. */
  void turn(Duration time, Duration shortestKept, Servers servers) throws SQLException {
    long before = servers.status("Innodb_rows_read");
    List<Double> times = repeat(time);
    if (times.get(0) >= shortestKept.toMillis()) {
      milliseconds.addAll(times);
      rowsRead.add((double) (servers.status("Innodb_rows_read") - before) / times.size());
    }
  }

  /** As {@link #repeat}, and keeps the times. */
  void turn(Duration time) throws SQLException {
    milliseconds.addAll(repeat(time));
  }

  double secondsSpent() {
    return milliseconds.stream().mapToDouble(Double::doubleValue).sum() / 1e3;
  }

  Timings timings() {
    return new Timings(milliseconds);
  }

  /** For one call. The median over the turns leaves out what else the servers read now and then. */
  double rowsRead() {
    return new Timings(rowsRead).median();
  }

  /** This one's median time over the other's. */
  double over(Runner other) {
    return other.timings().timesAsFastAs(timings());
  }
}
