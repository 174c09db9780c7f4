package io.quire.control.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.CheckNames;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.UniqueKey;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A table's definition, apart from its name and next id. Whether ALTER TABLE has reached a table is
 * read from this, since no record could be written atomically with the change.
 *
 * @param columnLines as SHOW CREATE TABLE gives them, with defaults and expressions
 * @param checks by its name in this table, the definition of each CHECK constraint
 * @param digest equal for tables that are defined alike, in whatever steps they came to be so
 */
public record SchemaFingerprint(
    TableSchema schema, List<String> columnLines, Map<String, String> checks, String digest) {
  private static final Pattern CONSTRAINT =
      Pattern.compile("  CONSTRAINT `((?:[^`]|``)++)` (.*)", Pattern.DOTALL);

  /** MySQL starts to print where a table always lay once any ALTER has rebuilt it. */
  private static final Pattern OWN_TABLESPACE =
      Pattern.compile("^\\) /\\*!\\d+ TABLESPACE `innodb_(system|file_per_table)` \\*/");

  public static SchemaFingerprint read(
      AdminConnection connection, CheckNames names, TableSchema schema) {
    String definition = new Dictionary(connection).definition(names.physicalTable());
    List<String> columns = new ArrayList<>();
    List<String> others = new ArrayList<>();
    Map<String, String> checks = new HashMap<>();
    for (String written : definition.lines().skip(1).toList()) {
      String line = written.replaceFirst(",$", "");
      Matcher constraint = CONSTRAINT.matcher(line);
      if (line.startsWith("  `")) {
        columns.add(line);
      } else if (!constraint.matches()) {
        others.add(
            OWN_TABLESPACE
                .matcher(line)
                .replaceFirst(")")
                .replaceFirst("^(\\) ENGINE=\\w+) AUTO_INCREMENT=\\d+", "$1"));
      } else if (constraint.group(2).startsWith("CHECK")) {
        String name = constraint.group(1).replace("``", "`");
        checks.put(name, constraint.group(2));
        others.add(names.logical(name) + " " + constraint.group(2));
      }
    }
    String all =
        List.of(
                comparable(columns),
                schema.columns().stream().map(Column::definition).toList(),
                others.stream().sorted().toList())
            .toString();
    return new SchemaFingerprint(
        schema, columns, checks, UUID.nameUUIDFromBytes(all.getBytes(UTF_8)).toString());
  }

  /** MySQL prints these or not by how the column was declared. The schema has them anyway. */
  private static List<String> comparable(List<String> columnLines) {
    return columnLines.stream()
        .map(line -> line.replaceAll(" (CHARACTER SET|COLLATE) \\w+", ""))
        .toList();
  }

  /** One of its schema's columns, as SHOW CREATE TABLE gives it. */
  public String lineOf(Column column) {
    String start = "  " + SqlBuilder.quoted(column.name()) + " ";
    return columnLines.stream().filter(line -> line.startsWith(start)).findFirst().orElseThrow();
  }

  /** In their order, a key's inputs and the columns from which those get their defaults. */
  public List<Column> columnsBehind(UniqueKey key) {
    List<Column> needed =
        new ArrayList<>(schema.columns().stream().filter(key::dependsOn).toList());
    for (int i = 0; i < needed.size(); i++) {
      Column column = needed.get(i);
      if (column.isGenerated() || column.extra().contains("default_generated")) {
        String line = lineOf(column);
        schema.columns().stream()
            .filter(
                other -> !needed.contains(other) && line.contains(SqlBuilder.quoted(other.name())))
            .forEachOrdered(needed::add);
      }
    }
    return schema.columns().stream().filter(needed::contains).toList();
  }

  /** The columns whose values may be other ones, or gone, in a table with that definition. */
  public List<String> disturbedIn(SchemaFingerprint other) {
    boolean anyChanged = !comparable(other.columnLines).containsAll(comparable(columnLines));
    return schema.columns().stream()
        .filter(
            column ->
                !other.schema.columns().contains(column)
                    || (anyChanged && column.extra().contains(" generated")))
        .map(Column::name)
        .toList();
  }
}
