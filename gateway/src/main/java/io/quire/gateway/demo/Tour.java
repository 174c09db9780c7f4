package io.quire.gateway.demo;

import io.vertx.mysqlclient.MySQLException;
import io.vertx.sqlclient.Row;
import io.vertx.sqlclient.RowSet;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** Shows two counts and a deep page as a client gets them, with their times. */
final class Tour {
  private static final int RUNS = 101;

  private Tour() {}

  static void show(Account gateway) {
    try (DemoClient client = new DemoClient(gateway)) {
      long count = showQuery(client, "SELECT COUNT(*) FROM orders").iterator().next().getLong(0);
      showQuery(
          client,
          "SELECT * FROM orders ORDER BY create_time, id LIMIT 10 OFFSET " + count * 9 / 10);
      System.out.println(
          "\nNo counter covers this filter. It is scanned once, and cached until a row changes.");
      showQuery(client, "SELECT COUNT(*) FROM orders WHERE amount > 400");
    } catch (MySQLException e) {
      // The table is the user's to change or drop, and that is no reason not to serve.
      System.out.println("The sample query failed: " + e.getMessage());
    }
  }

  private static RowSet<Row> showQuery(DemoClient client, String sql) {
    System.out.println("\nmysql> " + sql + ";");
    RowSet<Row> rows = client.query(sql);
    double[] milliseconds = new double[RUNS];
    for (int run = 0; run < RUNS; run++) {
      long start = System.nanoTime();
      client.query(sql);
      milliseconds[run] = (System.nanoTime() - start) / 1e6;
    }
    Arrays.sort(milliseconds);
    print(rows);
    System.out.printf(Locale.ROOT, "%.1f ms (median of %d runs)%n", milliseconds[RUNS / 2], RUNS);
    return rows;
  }

  private static void print(RowSet<Row> rows) {
    List<List<String>> lines = new ArrayList<>(List.of(rows.columnsNames()));
    for (Row row : rows) {
      lines.add(IntStream.range(0, row.size()).mapToObj(column -> cell(row, column)).toList());
    }
    int[] widths = new int[rows.columnsNames().size()];
    Arrays.setAll(
        widths, column -> lines.stream().mapToInt(l -> l.get(column).length()).max().orElse(0));
    for (List<String> line : lines) {
      StringBuilder text = new StringBuilder();
      for (int column = 0; column < widths.length; column++) {
        String cell = line.get(column);
        text.append("  ").append(cell).append(" ".repeat(widths[column] - cell.length()));
      }
      System.out.println(text.toString().stripTrailing());
    }
  }

  private static String cell(Row row, int column) {
    Object value = row.getValue(column);
    return value instanceof LocalDateTime time
        ? DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(time).replace('T', ' ')
        : String.valueOf(value);
  }
}
