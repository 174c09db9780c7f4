package io.quire.router.config;

import io.quire.router.config.PhysicalNames.Listed;
import io.quire.router.config.TableRule.Ids;
import io.quire.router.config.TableRule.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * Reads the entries under {@code tables}. Names that differ only in case count as one, since on
 * some servers they are.
 */
final class TablesReader {
  private static final List<String> KEYS =
      List.of(
          "method",
          "shard_key",
          "physical",
          "bounds",
          "page_key",
          "sort_by",
          "count_by",
          "lookup",
          "ids",
          "counter",
          "cache",
          "source_column");
  private static final Set<Method> KEYED = Set.of(Method.HASH, Method.MOD, Method.RANGE);

  private final Database home;
  private final Collection<Database> shards;
  private final PhysicalNames physicalNames;

  private final Map<String, SourceLocation> logicalNames = new HashMap<>();
  private final Map<String, String> owners = new HashMap<>();

  TablesReader(Database home, Map<String, Database> shards) {
    this.home = home;
    this.shards = shards.values();
    this.physicalNames = new PhysicalNames(shards);
  }

  Map<String, TableRule> read(ConfigValue tables) {
    Map<String, ConfigValue> entries = Section.ofNames(tables).entries();
    entries.forEach((name, entry) -> declare(name, entry.line()));
    Map<String, TableRule> rules = new LinkedHashMap<>();
    entries.forEach((name, entry) -> rules.put(name, rule(name, entry)));
    return Collections.unmodifiableMap(rules);
  }

  /** Takes a name that clients will see as a table. */
  void declare(String name, SourceLocation line) {
    if (ConfigValue.checkName(name, line).contains(".")) {
      throw line.refuse("The name has a dot.", "Write the table's name without its database.");
    }
    SourceLocation earlier = logicalNames.put(folded(name), line);
    if (earlier != null) {
      throw line.refuse(
          "This name is taken by " + earlier.key() + " on line " + earlier.number() + ".",
          "Rename one of the two.");
    }
  }

  private TableRule rule(String name, ConfigValue value) {
    Section entry = Section.of(value, KEYS);
    ConfigValue methodValue =
        entry.require("method", "Add method: hash, mod, range, union or broadcast.");
    Method method = methodValue.choice(Method.class);
    refuseUnless(KEYED.contains(method), entry, "shard_key", method);
    refuseUnless(KEYED.contains(method), entry, "lookup", method);
    refuseUnless(method == Method.RANGE, entry, "bounds", method);
    refuseUnless(method == Method.UNION, entry, "source_column", method);
    refuseUnless(method != Method.BROADCAST, entry, "physical", method);
    refuseUnless(method != Method.BROADCAST, entry, "sort_by", method);
    String shardKey =
        KEYED.contains(method)
            ? entry.require("shard_key", "Name the column that decides where a row lives.").name()
            : null;
    List<PhysicalTable> physical =
        method == Method.BROADCAST ? copies(name, methodValue) : physical(name, method, entry);

    Map<String, SourceLocation> keyLines = new HashMap<>();
    entry.entries().forEach((key, inner) -> keyLines.put(key, inner.line()));
    return new TableRule(
        name,
        method,
        shardKey,
        physical,
        method == Method.RANGE ? bounds(entry, physical.size()) : List.of(),
        entry.find("page_key").map(TablesReader::columns).orElse(List.of()),
        entry.find("sort_by").map(TablesReader::sortColumns).orElse(List.of()),
        entry.find("count_by").map(TablesReader::columns).orElse(List.of()),
        entry.find("lookup").map(TablesReader::indexes).orElse(List.of()),
        entry.find("ids").map(ids -> ids.choice(Ids.class)).orElse(null),
        entry.find("counter").map(ConfigValue::flag).orElse(true) && method != Method.BROADCAST,
        entry.find("cache").map(ConfigValue::flag).orElse(false),
        entry.find("source_column").map(ConfigValue::name).orElse(null),
        value.line(),
        Map.copyOf(keyLines));
  }

  private static void refuseUnless(boolean applies, Section entry, String key, Method method) {
    ConfigValue value = entry.entries().get(key);
    if (value != null && !applies) {
      throw value.refuse(
          "The method " + folded(method.name()) + " takes no " + key + ".",
          "Remove the key, or choose another method.");
    }
  }

  private List<PhysicalTable> physical(String name, Method method, Section entry) {
    List<Listed> all =
        physicalNames.read(
            entry.require("physical", "List the real tables, as in [\"s0.orders_{0..3}\"]."));
    Set<String> seen = new HashSet<>();
    for (Listed listed : all) {
      PhysicalTable table = listed.table();
      String identity = table.database().label() + "." + folded(table.name());
      if (!seen.add(identity)) {
        throw listed.line().refuse(table + " is listed twice.", "List each table once.");
      }
      // A union only reads, so it may share a table with the one rule that places its rows.
      String owner = method == Method.UNION ? null : owners.put(identity, name);
      if (owner != null) {
        throw listed
            .line()
            .refuse(
                table + " already belongs to the table " + owner + ".",
                "Give each table physical tables of its own; only a union may share them.");
      }
      if (logicalNames.containsKey(folded(table.name()))
          && Addresses.same(table.database(), home)) {
        throw listed
            .line()
            .refuse(
                table + " is in home's database, where its name is needed for a sharded table.",
                "Rename one of the two, or give home a database of its own.");
      }
    }
    return all.stream().map(Listed::table).toList();
  }

  /** A shard that is home's own database shares home's copy. */
  private List<PhysicalTable> copies(String name, ConfigValue method) {
    List<PhysicalTable> copies = new ArrayList<>(List.of(new PhysicalTable(home, name)));
    for (Database shard : shards) {
      String owner = owners.put(shard.label() + "." + folded(name), name);
      if (owner != null) {
        throw method.refuse(
            "The copy in " + shard.label() + " has the name of a physical table of " + owner + ".",
            "Rename one of the two.");
      }
      if (!Addresses.same(shard, home)) {
        copies.add(new PhysicalTable(shard, name));
      }
    }
    return List.copyOf(copies);
  }

  private static List<String> bounds(Section entry, int tables) {
    ConfigValue value =
        entry.require("bounds", "List the key at which each table but the first starts.");
    List<String> bounds = value.items().stream().map(ConfigValue::text).toList();
    if (bounds.size() != tables - 1) {
      throw value.refuse(
          "The number of bounds is %d, but that of physical tables is %d."
              .formatted(bounds.size(), tables),
          "Each bound starts the next table, so list one bound fewer than tables.");
    }
    return bounds;
  }

  /** Each item is a column, or a list of them. */
  private static List<List<String>> indexes(ConfigValue value) {
    List<List<String>> indexes = new ArrayList<>();
    Set<List<String>> seen = new HashSet<>();
    for (ConfigValue item : value.items()) {
      List<String> columns = columns(item);
      if (!seen.add(columns.stream().map(TablesReader::folded).toList())) {
        throw item.refuse(
            "The index on " + String.join(", ", columns) + " is listed twice.", "List it once.");
      }
      indexes.add(columns);
    }
    if (indexes.isEmpty()) {
      throw value.refuse("The list is empty.", "Name at least one column, or remove the key.");
    }
    return List.copyOf(indexes);
  }

  private static List<String> sortColumns(ConfigValue value) {
    List<String> columns = columns(value);
    if (columns.size() >= TableRule.MOST_ORDERS) {
      throw value.refuse(
          "A table can be ranked in %d orders, one of which is the page key."
              .formatted(TableRule.MOST_ORDERS),
          "List at most %d columns.".formatted(TableRule.MOST_ORDERS - 1));
    }
    return columns;
  }

  private static List<String> columns(ConfigValue value) {
    List<String> columns = new ArrayList<>();
    Set<String> seen = new HashSet<>();
    for (ConfigValue item : value.items()) {
      String column = item.name();
      if (!seen.add(folded(column))) {
        throw item.refuse("The column " + column + " is listed twice.", "List it once.");
      }
      columns.add(column);
    }
    if (columns.isEmpty()) {
      throw value.refuse("The list is empty.", "Name at least one column, or remove the key.");
    }
    return List.copyOf(columns);
  }

  private static String folded(String name) {
    return name.toLowerCase(Locale.ROOT);
  }
}
