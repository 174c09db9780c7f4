package io.quire.control.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.router.catalog.CheckNames;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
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
        // MySQL prints these or not by how the column was declared. The schema has them anyway.
        columns.add(line.replaceAll(" (CHARACTER SET|COLLATE) \\w+", ""));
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
                columns,
                schema.columns().stream().map(Column::definition).toList(),
                others.stream().sorted().toList())
            .toString();
    return new SchemaFingerprint(
        schema, columns, checks, UUID.nameUUIDFromBytes(all.getBytes(UTF_8)).toString());
  }

  /** The columns whose values may be other ones, or gone, in a table with that definition. */
  public List<String> disturbedIn(SchemaFingerprint other) {
    boolean anyChanged = !other.columnLines.containsAll(columnLines);
    return schema.columns().stream()
        .filter(
            column ->
                !other.schema.columns().contains(column)
                    || (anyChanged && column.extra().contains(" generated")))
        .map(Column::name)
        .toList();
  }
}
