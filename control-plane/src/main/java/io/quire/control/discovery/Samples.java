package io.quire.control.discovery;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.RowDigest;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A family's definitions, and the values that its possible keys have at both ends of each table.
 */
final class Samples {
  private static final int MOST_FROM_ONE_END = 250;
  private static final int LEAST_FROM_ONE_END = 10;
  private static final int ROWS_OF_A_FAMILY = 20_000;
  private static final int ROWS_COMPARED = 20;
  private static final int LONGEST_KEY = 255;

  private final AdminConnections connections;
  private final Map<FamilyMember, TableSchema> schemas = new LinkedHashMap<>();
  private final Map<FamilyMember, Map<Column, Set<@Nullable String>>> values = new HashMap<>();
  private final TableSchema first;
  private final List<Column> candidates;

  Samples(Family family, AdminConnections connections) {
    this.connections = connections;

    for (FamilyMember member : family.members()) {
      TableSchema schema = new Dictionary(to(member)).schema(member.table());
      if (schema == null) {
        throw Errors.noSuchTable(member.place().name(), member.table());
      }
      schemas.put(member, schema);
    }
    first = schema(family.members().get(0));
    candidates =
        unlike() != null ? List.of() : first.columns().stream().filter(Samples::mayBeKey).toList();
    int rows =
        Math.max(
            LEAST_FROM_ONE_END, Math.min(MOST_FROM_ONE_END, ROWS_OF_A_FAMILY / 2 / schemas.size()));
    family.members().forEach(member -> values.put(member, sample(member, rows)));
  }

  Collection<TableSchema> schemas() {
    return schemas.values();
  }

  /** The columns that could be the shard key. There are none unless all tables have the same. */
  List<Column> candidates() {
    return candidates;
  }

  /** A table whose columns are not those of the first. */
  @Nullable FamilyMember unlike() {
    return schemas.keySet().stream()
        .filter(member -> !definitions(schema(member)).equals(definitions(first)))
        .findFirst()
        .orElse(null);
  }

  /** The distinct keys that one table has in a candidate. */
  List<Key> keys(FamilyMember member, Column column) {
    KeyType type = new KeyType(column);
    List<Key> keys = new ArrayList<>();
    requireNonNull(requireNonNull(values.get(member)).get(column))
        .forEach(shown -> keys.add(type.ofShown(shown)));
    return keys;
  }

  long distinctKeys(Column column) {
    return schemas.keySet().stream().mapToLong(member -> keys(member, column).size()).sum();
  }

  boolean isIndexed(Column column) {
    return schemas().stream().allMatch(schema -> schema.indexOrderedBy(List.of(column)) != null);
  }

  /** The least and the greatest key of an indexed column, or nothing if the table has none. */
  List<Key> extremes(FamilyMember member, Column column) {
    KeyType type = new KeyType(column);
    String name = SqlBuilder.quoted(column.name());
    return Stream.of("", " DESC")
        .flatMap(
            direction ->
                to(member)
                    .rows(
                        "SELECT %s FROM %s WHERE %s IS NOT NULL ORDER BY %3$s%4$s LIMIT 1"
                            .formatted(type.shownSql(), member.sql(), name, direction))
                    .stream())
        .map(row -> type.ofShown(row.text(0)))
        .toList();
  }

  /** Two tables that start with the very same rows, which a union would give twice. Else none. */
  List<FamilyMember> copies() {
    Map<List<String>, FamilyMember> seen = new HashMap<>();
    for (FamilyMember member : schemas.keySet()) {
      TableSchema schema = schema(member);
      List<String> start =
          to(member)
              .rows(
                  "SELECT %s FROM %s%s LIMIT %d"
                      .formatted(
                          new RowDigest(schema).hashSql(),
                          member.sql(),
                          order(schema, ""),
                          ROWS_COMPARED))
              .stream()
              .map(row -> row.text(0))
              .toList();
      FamilyMember twin = start.isEmpty() ? null : seen.putIfAbsent(start, member);
      if (twin != null) {
        return List.of(twin, member);
      }
    }
    return List.of();
  }

  private Map<Column, Set<@Nullable String>> sample(FamilyMember member, int rows) {
    Map<Column, Set<@Nullable String>> found = new HashMap<>();
    if (candidates.isEmpty()) {
      return found;
    }
    candidates.forEach(column -> found.put(column, new HashSet<>()));
    String select =
        candidates.stream()
            .map(column -> new KeyType(column).shownSql())
            .collect(joining(", ", "SELECT ", " FROM " + member.sql()));
    for (String direction : List.of("", " DESC")) {
      for (AdminConnection.Row row :
          to(member).rows(select + order(schema(member), direction) + " LIMIT " + rows)) {
        for (int i = 0; i < candidates.size(); i++) {
          requireNonNull(found.get(candidates.get(i))).add(row.textOrNull(i));
        }
      }
    }
    return found;
  }

  /** Only an order that needs no sort, since the table may be huge. */
  private static String order(TableSchema schema, String direction) {
    return schema.primaryKey().isEmpty()
        ? ""
        : schema.primaryKey().stream()
            .map(name -> SqlBuilder.quoted(name) + direction)
            .collect(joining(", ", " ORDER BY ", ""));
  }

  private static boolean mayBeKey(Column column) {
    return KeyType.canBeKey(column)
        && !column.changesByItself()
        && column.length() <= LONGEST_KEY
        && !column.dataType().matches(".*(text|blob)");
  }

  private static List<String> definitions(TableSchema schema) {
    return schema.columns().stream()
        .map(column -> (column.name() + " " + column.definition()).toLowerCase(Locale.ROOT))
        .toList();
  }

  private TableSchema schema(FamilyMember member) {
    return requireNonNull(schemas.get(member));
  }

  private AdminConnection to(FamilyMember member) {
    return connections.to(member.place().database());
  }
}
