package io.quire.bench;

import io.quire.gateway.demo.Account;
import io.quire.gateway.demo.Progress;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Has the one MySQL compute a schema's rows, and copies them from there to each contender. */
final class Rows {
  private static final int COMPUTED_AT_ONCE = 50_000;
  private static final int COPIED_AT_ONCE = 2_000;

  private final Account single;
  private final Progress progress;
  private final long total;
  private long done;

  Rows(Account single, Schema schema, String contender) {
    this.single = single;
    this.total = schema.rows();
    this.progress = new Progress("Loading " + schema.name() + " into " + contender, total);
  }

  void compute(Schema.Table table) throws SQLException {
    for (long first = 0; first < table.rows(); first += COMPUTED_AT_ONCE) {
      long[] numbers =
          LongStream.range(first, Math.min(table.rows(), first + COMPUTED_AT_ONCE)).toArray();
      Jdbc.execute(
          single,
          "INSERT INTO %s SELECT %s FROM JSON_TABLE('%s', '$[*]' COLUMNS (n BIGINT PATH '$')) AS numbers"
              .formatted(table.name(), table.values(), Arrays.toString(numbers)));
      done += numbers.length;
      progress.show(Math.min(done, total));
    }
    Jdbc.execute(single, "ANALYZE TABLE " + table.name());
  }

  /** Copies the rows of a table, which may be followed by a WHERE clause. */
  void copy(String from, Account target, String table) throws SQLException {
    try (Connection source = Jdbc.connect(single);
        Connection sink = Jdbc.connect(target);
        Statement reader = source.createStatement();
        Statement writer = sink.createStatement()) {
      writer.execute("SET foreign_key_checks = 0");
      reader.setFetchSize(Integer.MIN_VALUE);
      try (ResultSet result = reader.executeQuery("SELECT * FROM " + from)) {
        for (List<String> batch = batch(result); !batch.isEmpty(); batch = batch(result)) {
          done +=
              writer.executeUpdate("INSERT INTO " + table + " VALUES " + String.join(",", batch));
          progress.show(Math.min(done, total));
        }
      }
      writer.execute("ANALYZE TABLE " + table);
    }
  }

  static String literal(@Nullable Object value) {
    if (value == null) {
      return "NULL";
    }
    return value instanceof Number
        ? value.toString()
        : "'" + value.toString().replace("\\", "\\\\").replace("'", "''") + "'";
  }

  private static List<String> batch(ResultSet result) throws SQLException {
    List<String> rows = new ArrayList<>();
    int columns = result.getMetaData().getColumnCount();
    while (rows.size() < COPIED_AT_ONCE && result.next()) {
      List<String> values = new ArrayList<>();
      for (int column = 1; column <= columns; column++) {
        values.add(
            literal(
                result.getObject(column) instanceof Number number
                    ? number
                    : result.getString(column)));
      }
      rows.add("(" + String.join(",", values) + ")");
    }
    return rows;
  }
}
