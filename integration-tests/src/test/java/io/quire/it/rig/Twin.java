package io.quire.it.rig;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.function.IntFunction;

/** A client of the gateway and a client of the oracle, which must be told the same. */
public record Twin(Client gateway, Client oracle) implements AutoCloseable {
  public static final int NOT_SUPPORTED = 1235;

  /** Each statement succeeds on both, with equal answers. */
  public void agree(String... statements) {
    for (String sql : statements) {
      agreeWith(sql, sql);
    }
  }

  /** As {@link #agree}, where the oracle needs other words for the same question. */
  public void agreeWith(String sql, String oracleSql) {
    Answer expected = oracle.answer(oracleSql);
    assertThat(expected).as(Client.shorten(oracleSql)).isNotInstanceOf(Answer.Failure.class);
    assertSame(sql, gateway.answer(sql), expected);
  }

  /** The statement fails on both with the same number, state and message. */
  public void failAlike(String sql) {
    assertThat(gateway.answer(sql)).as(Client.shorten(sql)).isEqualTo(oracle.failure(sql));
  }

  /** The gateway refuses the statement as not supported; the oracle never sees it. */
  public void refused(String sql) {
    Answer.Failure failure = gateway.failure(sql);
    assertThat(failure.code()).as("%s gave %s", sql, failure).isEqualTo(NOT_SUPPORTED);
  }

  /** Makes an empty table on both, in place of any of that name. */
  public void create(String table, String definition) {
    agree("DROP TABLE IF EXISTS " + table, "CREATE TABLE " + table + " (" + definition + ")");
  }

  /** Inserts the same rows on both; {@code row} is called twice for each and must not vary. */
  public void fill(String table, int count, IntFunction<String> row) {
    gateway.fill(table, count, row);
    oracle.fill(table, count, row);
  }

  /** Rows compare in order if the statement has ORDER BY; errors compare by number. */
  public static void assertSame(String sql, Answer actual, Answer expected) {
    String name = Client.shorten(sql);
    if (actual instanceof Answer.Rows got && expected instanceof Answer.Rows wanted) {
      boolean ordered = sql.contains("ORDER BY");
      assertThat(got.columns()).as("columns of %s", name).isEqualTo(wanted.columns());
      assertSameRows(
          name,
          (ordered ? got : got.inAnyOrder()).rows(),
          (ordered ? wanted : wanted.inAnyOrder()).rows());
    } else if (actual instanceof Answer.Failure got && expected instanceof Answer.Failure wanted) {
      assertThat(got.code()).as("%s gave %s", name, got).isEqualTo(wanted.code());
    } else {
      assertThat(Client.shorten(actual)).as(name).isEqualTo(Client.shorten(expected));
    }
  }

  /** Names the first row that differs; whole results are too long to read. */
  private static void assertSameRows(String name, List<List<String>> got, List<List<String>> want) {
    for (int i = 0; i < Math.min(got.size(), want.size()); i++) {
      if (!got.get(i).equals(want.get(i))) {
        throw new AssertionError(
            "Row %d of %s\n  is        %s\n  should be %s"
                .formatted(i, name, Client.shorten(got.get(i)), Client.shorten(want.get(i))));
      }
    }
    assertThat(got.size()).as("number of rows of %s", name).isEqualTo(want.size());
  }

  @Override
  public void close() {
    gateway.close();
    oracle.close();
  }
}
