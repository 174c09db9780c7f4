package io.quire.gateway.statement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.Index;
import io.quire.router.schema.ShownTable;
import io.quire.router.schema.TableSchema;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Adds the foreign keys that the gateway keeps to what home says of its tables. */
record ShownForeignKeys(Catalog catalog) {
  /** The columns of the tables of {@code information_schema} that get more rows. */
  static final Set<String> COLUMNS =
      Set.of(
          ("CONSTRAINT_CATALOG CONSTRAINT_SCHEMA CONSTRAINT_NAME CONSTRAINT_TYPE ENFORCED TABLE_CATALOG TABLE_SCHEMA TABLE_NAME"
                  + " COLUMN_NAME ORDINAL_POSITION POSITION_IN_UNIQUE_CONSTRAINT REFERENCED_TABLE_SCHEMA REFERENCED_TABLE_NAME"
                  + " REFERENCED_COLUMN_NAME UNIQUE_CONSTRAINT_CATALOG UNIQUE_CONSTRAINT_SCHEMA UNIQUE_CONSTRAINT_NAME"
                  + " MATCH_OPTION UPDATE_RULE DELETE_RULE")
              .split(" ", -1));

  private static final Pattern QUOTED = Pattern.compile("`((?:[^`]|``)++)`");

  /**
   * Amends the text of SHOW CREATE TABLE, which has one character for each byte.
   *
   * @param results the character set of those bytes
   */
  String inDefinition(String table, String definition, Charset results) {
    List<ForeignKey> keys = kept(catalog.foreignKeys().ofChild(table)).toList();
    if (keys.isEmpty() || !definition.startsWith("CREATE TABLE ")) {
      return definition;
    }
    List<String> elements = new ArrayList<>(ShownTable.elementsOf(definition));
    boolean ansiQuotes = definition.startsWith("CREATE TABLE \"");
    for (ForeignKey key : keys) {
      String line = "  " + (ansiQuotes ? inAnsiQuotes(key.definition()) : key.definition());
      String name = bytewise(key.name(), results);
      int at = 0;
      while (at < elements.size() && !comesAfter(elements.get(at), name)) {
        at++;
      }
      elements.add(at, bytewise(line, results));
    }
    return definition.substring(0, definition.indexOf("(\n") + 2)
        + String.join(",\n", elements)
        + definition.substring(definition.indexOf("\n)"));
  }

  /** What follows a query for all columns of this table of {@code information_schema}. */
  String rowsOf(String view) {
    return kept(catalog.foreignKeys().all())
        .flatMap(key -> rows(view, key))
        .map(row -> " UNION ALL SELECT " + row)
        .collect(joining());
  }

  private Stream<String> rows(String view, ForeignKey key) {
    String home = catalog.map().home().name();
    String constraint = texts("def", home, key.name());
    return switch (view) {
      case "TABLE_CONSTRAINTS" ->
          Stream.of(
              constraint
                  + ", "
                  + texts(home, key.child(), "FOREIGN KEY")
                  + (catalog.facts().isMariaDb() ? "" : ", " + texts("YES")));
      case "REFERENTIAL_CONSTRAINTS" ->
          Stream.of(
              constraint
                  + ", "
                  + texts(
                      "def",
                      home,
                      parentIndex(key),
                      "NONE",
                      key.onUpdate().sql(),
                      key.onDelete().sql(),
                      key.child(),
                      key.parent()));
      case "KEY_COLUMN_USAGE" ->
          IntStream.range(0, key.childColumns().size())
              .mapToObj(
                  i ->
                      "%1$s, %2$s, CAST(%3$s AS UNSIGNED), CAST(%3$s AS UNSIGNED), %4$s"
                          .formatted(
                              constraint,
                              texts("def", home, key.child(), key.childColumns().get(i)),
                              i + 1,
                              texts(home, key.parent(), key.parentColumns().get(i))));
      default -> Stream.empty();
    };
  }

  private @Nullable String parentIndex(ForeignKey key) {
    TableSchema schema = catalog.foreignKeys().plainSchema(key.parent());
    if (catalog.isMapped(key.parent())) {
      ShardedTable table = catalog.find(catalog.rule(key.parent()));
      schema = table == null ? null : table.schema();
    }
    List<String> columns =
        key.parentColumns().stream().map(name -> name.toLowerCase(Locale.ROOT)).toList();
    List<Index> indexes = schema == null ? List.of() : schema.indexes();
    return Stream.concat(
            indexes.stream().filter(index -> index.unique() && index.columns().equals(columns)),
            indexes.stream()
                .filter(
                    index ->
                        index.columns().stream().limit(columns.size()).toList().equals(columns)))
        .map(Index::name)
        .findFirst()
        .orElse(null);
  }

  /** Foreign keys stand in the order of their names, and before the checks. */
  private static boolean comesAfter(String element, String key) {
    Matcher constraint = ShownTable.CONSTRAINT.matcher(element);
    return constraint.lookingAt()
        && (element.startsWith("CHECK", constraint.end())
            || ShownTable.nameIn(constraint)
                    .toLowerCase(Locale.ROOT)
                    .compareTo(key.toLowerCase(Locale.ROOT))
                > 0);
  }

  private static String inAnsiQuotes(String sql) {
    return QUOTED
        .matcher(sql)
        .replaceAll(
            name ->
                Matcher.quoteReplacement(
                    '"' + name.group(1).replace("``", "`").replace("\"", "\"\"") + '"'));
  }

  private static String texts(@Nullable String... values) {
    return Stream.of(values)
        .map(value -> value == null ? "NULL" : SqlBuilder.literal(value))
        .collect(joining(", "));
  }

  private static Stream<ForeignKey> kept(List<ForeignKey> keys) {
    return keys.stream().filter(ForeignKey::keptByGateway);
  }

  private static String bytewise(String text, Charset charset) {
    return new String(text.getBytes(charset), ISO_8859_1);
  }
}
