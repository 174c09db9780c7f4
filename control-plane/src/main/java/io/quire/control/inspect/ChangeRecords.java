package io.quire.control.inspect;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.OwnNames;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Home's record of each alteration that has begun and not ended. Its layout is a stored format. */
public final class ChangeRecords {
  private static final String TABLE = OwnNames.PREFIX + "_changes";
  private static final int FORMAT = 1;
  private static final String DEFINITION =
      """
      CREATE TABLE IF NOT EXISTS _quire_changes (
        table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
        target VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
        format_version INT NOT NULL,
        statement VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL,
        statement_digest VARCHAR(64) NOT NULL,
        counted INT NOT NULL,
        shape_before VARCHAR(64) NOT NULL,
        PRIMARY KEY (table_name, target)
      ) ENGINE=InnoDB""";

  /**
   * One alteration.
   *
   * @param counted whether the table had counters, which it may have lost on the way
   * @param shapesBefore digests, by the map's name for each physical table and for the stub
   */
  public record Pending(
      String statement, String digest, boolean counted, Map<String, String> shapesBefore) {}

  private final AdminConnection home;

  public ChangeRecords(AdminConnection home) {
    this.home = home;
  }

  public @Nullable Pending read(String table) {
    List<AdminConnection.Row> rows =
        home.has(TABLE)
            ? home.rows(
                "SELECT format_version, statement, statement_digest, counted, target, shape_before FROM "
                    + TABLE
                    + of(table))
            : List.of();
    if (rows.isEmpty()) {
      return null;
    }
    AdminConnection.Row first = rows.get(0);
    if (first.number(0) != FORMAT) {
      throw home.database()
          .line()
          .refuse(TABLE + " was written by a newer Quire.", "Upgrade this gateway.");
    }
    Map<String, String> shapes = new HashMap<>();
    rows.forEach(row -> shapes.put(row.text(4), row.text(5)));
    return new Pending(first.text(1), first.text(2), first.number(3) != 0, shapes);
  }

  public void write(String table, Pending pending) {
    home.execute(DEFINITION);
    home.execute(
        pending.shapesBefore.entrySet().stream()
            .map(
                shape ->
                    "(%s, %s, %s, %s, '%s', %b, '%s')"
                        .formatted(
                            SqlBuilder.literal(table),
                            SqlBuilder.literal(shape.getKey()),
                            FORMAT,
                            SqlBuilder.literal(pending.statement),
                            pending.digest,
                            pending.counted,
                            shape.getValue()))
            .collect(Collectors.joining(", ", "REPLACE INTO " + TABLE + " VALUES ", "")));
  }

  public void remove(String table) {
    if (home.has(TABLE)) {
      home.execute("DELETE FROM " + TABLE + of(table));
    }
  }

  void dropIfEmpty() {
    if (home.has(TABLE) && home.rows("SELECT 1 FROM " + TABLE + " LIMIT 1").isEmpty()) {
      home.execute("DROP TABLE " + TABLE);
    }
  }

  private static String of(String table) {
    return " WHERE table_name = " + SqlBuilder.literal(table);
  }
}
