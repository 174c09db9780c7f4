package io.quire.router.metadata;

import static java.util.stream.Collectors.groupingBy;

import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.schema.ForeignKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Reads the foreign keys within one database for the {@link Dictionary}. */
record ForeignKeyReader(AdminConnection connection) {
  /** Two queries, since a join of these views reads every database of the server. */
  List<ForeignKey> read() {
    Map<String, List<Row>> columns =
        connection
            .rows(
                "SELECT constraint_name, column_name, referenced_column_name FROM information_schema.key_column_usage"
                    + " WHERE table_schema = DATABASE() AND referenced_table_schema = DATABASE() ORDER BY ordinal_position")
            .stream()
            .collect(groupingBy(row -> row.text(0)));
    List<ForeignKey> keys = new ArrayList<>();
    for (Row key :
        connection.rows(
            "SELECT constraint_name, table_name, referenced_table_name, delete_rule, update_rule"
                + " FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()")) {
      List<Row> parts = columns.get(key.text(0));
      if (parts != null) {
        keys.add(
            new ForeignKey(
                key.text(0),
                key.text(1),
                parts.stream().map(part -> part.text(1)).toList(),
                key.text(2),
                parts.stream().map(part -> part.text(2)).toList(),
                ForeignKey.Action.of(key.text(3)),
                ForeignKey.Action.of(key.text(4)),
                false));
      }
    }
    return keys;
  }
}
