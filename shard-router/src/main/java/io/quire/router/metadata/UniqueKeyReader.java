package io.quire.router.metadata;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toList;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.schema.Column;
import io.quire.router.schema.UniqueKey;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Reads one table's unique keys from the rows of SHOW INDEX.
 *
 * @param generations by its name in lower case, each generated column's expression
 */
record UniqueKeyReader(List<Column> columns, Map<String, String> generations) {
  private static final int EXPRESSION = 14;

  List<UniqueKey> read(List<Row> indexParts) {
    return indexParts.stream()
        .filter(part -> part.number(1) == 0)
        .collect(groupingBy(part -> part.text(2), LinkedHashMap::new, toList()))
        .values()
        .stream()
        .map(this::key)
        .toList();
  }

  private UniqueKey key(List<Row> rows) {
    List<UniqueKey.Part> parts = rows.stream().map(UniqueKeyReader::part).toList();
    List<String> inputs = new ArrayList<>();
    parts.forEach(part -> addInputs(part.sql(), inputs));
    return new UniqueKey(
        rows.get(0).text(2), parts, List.copyOf(inputs), !SchemaReader.isHidden(rows.get(0)));
  }

  /** The server writes every name in quotes. A string that looks like one only adds an input. */
  private void addInputs(String expression, List<String> inputs) {
    String text = expression.toLowerCase(Locale.ROOT);
    for (Column column : columns) {
      String name = column.name().toLowerCase(Locale.ROOT);
      if (text.contains(SqlBuilder.quoted(name)) && !inputs.contains(name)) {
        inputs.add(name);
        addInputs(generations.getOrDefault(name, ""), inputs);
      }
    }
  }

  private static UniqueKey.Part part(Row row) {
    String column = row.textOrNull(4);
    // The dictionary escapes an expression's quotes and backslashes once more.
    return column == null
        ? new UniqueKey.Part("", 0, row.text(EXPRESSION).replaceAll("\\\\(['\\\\])", "$1"))
        : new UniqueKey.Part(
            column.toLowerCase(Locale.ROOT),
            row.textOrNull(7) == null ? 0 : (int) row.number(7),
            "");
  }
}
