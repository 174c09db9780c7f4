package io.quire.control.inspect;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.quire.router.catalog.CheckNames;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.schema.Column;
import io.quire.router.schema.UniqueKey;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedSet;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/** Lists the values of a unique key that more than one physical table holds. Calls block. */
record DuplicateAudit(
    ShardedTable table, UniqueKey key, Database home, AdminConnections connections) {
  private static final int MOST_LISTED = 1000;

  void run(int mostInABatch, LongConsumer afterBatch, Consumer<String> report) {
    TableShard first = table.parts().get(0);
    SchemaFingerprint definition =
        SchemaFingerprint.read(
            connections.to(first.table().database()),
            new CheckNames(table.name(), first.table().name()),
            first.schema());
    try (KeyValues values = new KeyValues(table.name(), definition, key, home, connections)) {
      table.parts().forEach(part -> values.count(part, mostInABatch, afterBatch));
      String repeated = " FROM " + KeyValues.TABLE + " WHERE " + KeyValues.ROWS + " > 1";
      long found = values.connection().scan("SELECT COUNT(*)" + repeated).get(0).number(0);
      long unlisted = Math.max(0, found - MOST_LISTED);
      for (AdminConnection.Row value :
          values.connection().scan("SELECT " + selectList() + repeated + " LIMIT " + MOST_LISTED)) {
        List<TableShard> holders = isOfWholeColumns() ? holders(value) : null;
        if (holders != null && holders.size() < 2) {
          // Its row was moved while the tables were being read.
          found--;
        } else {
          report.accept(
              "%s: duplicate entry %s for key %s, in %s."
                  .formatted(
                      table.name(),
                      value.text(1),
                      key.name(),
                      holders == null
                          ? value.text(0) + " rows"
                          : holders.stream().map(TableShard::toString).collect(joining(", "))));
        }
      }
      report.accept(
          "%s: key %s has %s duplicated %s%s."
              .formatted(
                  table.name(),
                  key.name(),
                  found,
                  found == 1 ? "value" : "values",
                  unlisted == 0 ? "" : ", of which " + unlisted + " are not listed"));
    }
  }

  /** The number of rows, the value for the user, and then each column's for {@link #holders}. */
  private String selectList() {
    StringJoiner shown = new StringJoiner(", ", "CONCAT_WS(', ', ", ")");
    StringJoiner exact = new StringJoiner("");
    for (UniqueKey.Part part : key.parts()) {
      if (part.expression().isEmpty()) {
        shown.add(ShardKeyScan.readableSql(column(part)));
        exact.add(", " + KeyValues.bytesSql(column(part)));
      } else {
        shown.add("QUOTE(CAST(" + part.sql() + " AS CHAR))");
      }
    }
    return KeyValues.ROWS + ", " + shown + exact;
  }

  private List<TableShard> holders(AdminConnection.Row value) {
    List<String> conditions = new ArrayList<>();
    for (UniqueKey.Part part : key.parts()) {
      String constant = KeyValues.constant(column(part), value.text(2 + conditions.size()));
      conditions.add(part.sql() + " = " + constant);
    }
    String where = " WHERE " + String.join(" AND ", conditions);
    SortedSet<Integer> positions = new TreeSet<>();
    table.parts().stream()
        .collect(groupingBy(part -> part.table().database()))
        .forEach(
            (database, parts) ->
                connections
                    .to(database)
                    .scan(
                        parts.stream()
                            .map(
                                part -> "SELECT " + part.position() + " FROM " + part.sql() + where)
                            .collect(joining(" UNION ")))
                    .forEach(row -> positions.add((int) row.number(0))));
    return positions.stream().map(table.parts()::get).toList();
  }

  /** The rows of any other key are not looked up, since each search might scan all tables. */
  private boolean isOfWholeColumns() {
    return key.parts().stream().allMatch(UniqueKey.Part::isWholeColumn);
  }

  private Column column(UniqueKey.Part part) {
    return requireNonNull(table.parts().get(0).schema().column(part.column()));
  }
}
