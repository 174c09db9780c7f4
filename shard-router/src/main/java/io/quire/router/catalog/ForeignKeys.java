package io.quire.router.catalog;

import static java.util.stream.Collectors.groupingBy;

import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.TableSchema;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The foreign keys that the gateway keeps. While there is any, InnoDB's own keys in home are here
 * too, since their cascades can reach a table that the gateway's keys refer to. Keys between
 * physical tables are not here.
 */
public final class ForeignKeys {
  public static final ForeignKeys NONE = new ForeignKeys(List.of(), Map.of(), false);

  private final List<ForeignKey> all;
  private final Set<String> absentChildren;
  private final boolean namesIgnoreCase;
  private final Map<String, TableSchema> plainSchemas = new HashMap<>();
  private final Map<String, List<ForeignKey>> byChild;
  private final Map<String, List<ForeignKey>> byParent;

  /** Takes the schemas of the plain tables that these keys name. */
  public ForeignKeys(
      List<ForeignKey> keys, Map<String, TableSchema> plainSchemas, boolean namesIgnoreCase) {
    this(keys, plainSchemas, namesIgnoreCase, Set.of());
  }

  private ForeignKeys(
      List<ForeignKey> keys,
      Map<String, TableSchema> plainSchemas,
      boolean namesIgnoreCase,
      Set<String> absentChildren) {
    this.absentChildren = absentChildren;
    this.all = keys.stream().sorted(Comparator.comparing(ForeignKey::name)).toList();
    this.namesIgnoreCase = namesIgnoreCase;
    plainSchemas.forEach((name, schema) -> this.plainSchemas.put(fold(name), schema));
    this.byChild = all.stream().collect(groupingBy(key -> fold(key.child())));
    this.byParent = all.stream().collect(groupingBy(key -> fold(key.parent())));
  }

  /** Blocks. A record whose table does not exist is left from a DROP, or waits for its CREATE. */
  public static ForeignKeys read(AdminConnection home, ShardMap map) {
    List<ForeignKey> keys = new ArrayList<>(new ForeignKeyStore(home).read());
    if (keys.isEmpty()) {
      return NONE;
    }
    boolean ignoreCase = !home.value("SELECT @@lower_case_table_names").equals("0");
    UnaryOperator<String> fold = name -> ignoreCase ? name.toLowerCase(Locale.ROOT) : name;
    Dictionary dictionary = new Dictionary(home);
    Set<String> existing = new HashSet<>();
    dictionary.tablesIn(home.database().name()).forEach(name -> existing.add(fold.apply(name)));
    Set<String> absent = new HashSet<>();
    keys.forEach(key -> absent.add(fold.apply(key.child())));
    absent.removeAll(existing);
    keys.removeIf(key -> absent.contains(fold.apply(key.child())));
    if (!keys.isEmpty()) {
      dictionary.foreignKeyDefinitions().stream()
          .filter(key -> !OwnNames.isOwn(key.child()))
          .forEach(keys::add);
    }
    map.tables().keySet().forEach(name -> existing.remove(fold.apply(name)));
    List<String> plain =
        keys.stream()
            .flatMap(key -> Stream.of(key.child(), key.parent()))
            .filter(name -> existing.contains(fold.apply(name)))
            .distinct()
            .toList();
    return new ForeignKeys(keys, dictionary.schemas(plain), ignoreCase, absent);
  }

  public boolean isEmpty() {
    return all.isEmpty();
  }

  /** Like every list here, in the order of their names, in which InnoDB checks them. */
  public List<ForeignKey> all() {
    return all;
  }

  public List<ForeignKey> ofChild(String table) {
    return byChild.getOrDefault(fold(table), List.of());
  }

  public List<ForeignKey> toParent(String table) {
    return byParent.getOrDefault(fold(table), List.of());
  }

  /** Whether any key names this table. */
  public boolean involves(String table) {
    return byChild.containsKey(fold(table)) || byParent.containsKey(fold(table));
  }

  /** Whether home's record of the gateway's keys names this table, which may not exist. */
  public boolean isRecorded(String table) {
    return absentChildren.contains(fold(table))
        || Stream.concat(ofChild(table).stream(), toParent(table).stream())
            .anyMatch(ForeignKey::keptByGateway);
  }

  /** Of a plain table that some key names. Null if it does not exist. */
  public @Nullable TableSchema plainSchema(String table) {
    return plainSchemas.get(fold(table));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ForeignKeys keys
        && all.equals(keys.all)
        && absentChildren.equals(keys.absentChildren)
        && plainSchemas.equals(keys.plainSchemas);
  }

  @Override
  public int hashCode() {
    return Objects.hash(all, plainSchemas);
  }

  String fold(String name) {
    return namesIgnoreCase ? name.toLowerCase(Locale.ROOT) : name;
  }
}
