package io.quire.control.inspect;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ListOrders;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.SourceLocation;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.ShownColumn;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads a table's physical tables and holds them against its entry in the map. Changes nothing. */
public final class TableReader {
  private static final List<String> INTEGERS =
      List.of("tinyint", "smallint", "mediumint", "int", "bigint");

  private static final List<String> DEFAULT_PAGE_KEY = List.of("create_time", "id");
  private static final Pattern CLOCK =
      Pattern.compile("(?i)(current_timestamp|now|curdate)\\(\\d?\\)");
  private static final Pattern SEEDED = Pattern.compile("\\brand\\([^)]");

  private final ShardMap map;
  private final AdminConnections connections;

  public TableReader(ShardMap map, AdminConnections connections) {
    this.map = map;
    this.connections = connections;
  }

  public @Nullable TableSchema stub(String name) {
    return new Dictionary(connections.to(map.home())).schema(name);
  }

  /** The schemas of those physical tables that exist, in the map's order. */
  public Map<PhysicalTable, TableSchema> existing(TableRule rule) {
    return Dictionary.schemas(rule.physical(), connections);
  }

  /** The logical table over physical tables that all exist. */
  public ShardedTable describe(
      TableRule rule, Map<PhysicalTable, TableSchema> found, boolean adopted) {
    boolean union = rule.method() == TableRule.Method.UNION;
    List<TableSchema> all = List.copyOf(found.values());
    TableSchema schema = union ? UnionSchema.of(rule, all, connections.to(map.home())) : all.get(0);
    requireRankable(rule, schema);
    requireCountable(rule, schema);
    requireIndexable(rule, schema);
    List<TableShard> parts = new ArrayList<>();
    found.forEach(
        (table, own) -> {
          requireInnoDb(rule, table.toString(), own);
          if (!union) {
            requireAlike(rule, table, own, schema);
          }
          parts.add(
              new TableShard(
                  parts.size(),
                  table,
                  own,
                  union
                      ? UnionSchema.casts(
                          rule, schema, table, own, connections.to(table.database()))
                      : Map.of()));
        });
    return new ShardedTable(
        rule,
        schema,
        parts,
        rule.shardKey() == null ? null : placement(rule, schema),
        pageKey(rule, schema, all),
        adopted,
        null,
        rule.isBroadcast() ? unsteadyDefaults(rule) : seededDefaults(parts.get(0)),
        triggers(rule));
  }

  /** A union takes no writes, and a broadcast table may have no triggers. */
  public TableTriggers triggers(TableRule rule) {
    return rule.shardKey() == null
        ? TableTriggers.NONE
        : TableTriggers.read(rule.physical(), connections)
            .withUnfinished(
                PendingTrigger.read(connections.to(map.home()), rule.name())
                    .map(PendingTrigger::statement)
                    .orElse(null));
  }

  /** The columns whose default calls RAND(seed). */
  private List<String> seededDefaults(TableShard part) {
    return part.schema().columns().stream()
            .anyMatch(each -> each.extra().contains("default_generated"))
        ? columnsWhere(
            part.table(),
            column ->
                column.extra().contains("DEFAULT_GENERATED")
                    && SEEDED.matcher(defaultOf(column)).find())
        : List.of();
  }

  /** The columns whose default calls any function but the clock, which a session can stop. */
  private List<String> unsteadyDefaults(TableRule broadcast) {
    return columnsWhere(
        new PhysicalTable(map.home(), broadcast.name()),
        column -> defaultOf(column).contains("(") && !CLOCK.matcher(defaultOf(column)).matches());
  }

  private static String defaultOf(ShownColumn column) {
    return Objects.requireNonNullElse(column.defaultValue(), "");
  }

  private List<String> columnsWhere(PhysicalTable table, Predicate<ShownColumn> test) {
    return new Dictionary(connections.to(table.database()))
        .shownColumns(table.name()).stream().filter(test).map(ShownColumn::name).toList();
  }

  /** The logical table while its physical tables may have any of these schemas. */
  public ShardedTable describeChanging(
      TableRule rule,
      TableSchema old,
      Collection<TableSchema> schemas,
      boolean adopted,
      String statement) {
    TableSchema common = CommonSchema.of(old, schemas);
    Map<PhysicalTable, TableSchema> alike = new LinkedHashMap<>();
    rule.physical().forEach(table -> alike.put(table, common));
    ShardedTable table = describe(rule, alike, adopted);
    boolean hidesId =
        schemas.stream()
            .flatMap(schema -> schema.columns().stream())
            .anyMatch(column -> column.isAutoIncrement() && common.column(column.name()) == null);
    return new ShardedTable(
            rule,
            common,
            table.parts(),
            table.placement(),
            table.pageKey(),
            adopted,
            new ShardedTable.Change(statement, hidesId))
        .withTriggers(table.triggers());
  }

  /** As {@link #describe}, with regard to an alteration that home has on record. */
  public ShardedTable describeAsRecorded(
      TableRule rule, Map<PhysicalTable, TableSchema> found, boolean adopted) {
    PendingAlter pending = PendingAlter.read(connections.to(map.home()), rule.name());
    if (pending == null) {
      TableSchema first = found.values().iterator().next();
      return rule.shardKey() == null
              || found.values().stream().allMatch(each -> CommonSchema.areAlike(first, each))
          ? describe(rule, found, adopted)
          : describeDrifted(rule, found, adopted);
    }
    TableSchema old =
        Objects.requireNonNullElse(stub(rule.name()), found.values().iterator().next());
    return describeChanging(rule, old, found.values(), adopted, pending.statement());
  }

  /** The logical table while a migration behind the gateway has reached only some of its tables. */
  private ShardedTable describeDrifted(
      TableRule rule, Map<PhysicalTable, TableSchema> found, boolean adopted) {
    TableSchema widest = CommonSchema.widest(List.copyOf(found.values()));
    String name = requireNonNull(rule.shardKey());
    Column key = column(rule.lineOf("shard_key"), widest, name);
    List<TableShard> parts = new ArrayList<>();
    found.forEach(
        (table, own) -> {
          requireInnoDb(rule, table.toString(), own);
          Column twin = own.column(name);
          if (twin == null || !placesAlike(twin, key)) {
            throw rule.lineOf("physical")
                .refuse(
                    "The shard key %s is %s in %s, but %s elsewhere."
                        .formatted(
                            name,
                            twin == null ? "missing" : twin.definition(),
                            table,
                            key.definition()),
                    "Make the keys alike, or read the tables as a union.");
          }
          parts.add(new TableShard(parts.size(), table, own, Map.of()));
        });
    ShardedTable common =
        describeChanging(rule, widest, found.values(), adopted, ShardedTable.Change.FOREIGN);
    return new ShardedTable(
            rule,
            common.schema(),
            parts,
            common.placement(),
            common.pageKey(),
            adopted,
            common.change())
        .withTriggers(common.triggers());
  }

  /** Refuses a new table's definition before any physical table is made from it. */
  public void validate(TableRule rule, TableSchema schema) {
    requireInnoDb(rule, rule.name(), schema);
    if (!rule.isBroadcast()) {
      placement(rule, schema);
    }
    pageKey(rule, schema, List.of(schema));
    requireRankable(rule, schema);
    requireCountable(rule, schema);
    requireIndexable(rule, schema);
  }

  private static void requireRankable(TableRule rule, TableSchema schema) {
    SourceLocation line = rule.lineOf("sort_by");
    for (String name : rule.sortBy()) {
      Column column = column(line, schema, name);
      if (!ListOrders.canRank(column) && !CommonSchema.isUnsettled(column)) {
        throw line.refuse(
            "Rows cannot be ranked by %s, which is %s."
                .formatted(name, column.isGenerated() ? "generated" : column.columnType()),
            "List stored integers, decimals, DATEs, DATETIMEs or TIMESTAMPs.");
      }
    }
  }

  private static void requireCountable(TableRule rule, TableSchema schema) {
    for (String name : rule.countBy()) {
      SourceLocation line = rule.lineOf("count_by");
      Column column = column(line, schema, name);
      if (!column.isCountable() && !CommonSchema.isUnsettled(column)) {
        throw line.refuse(
            "Rows cannot be counted by %s, which is %s."
                .formatted(name, column.isGenerated() ? "generated" : column.columnType()),
            "List stored integers, decimals, strings, ENUMs or DATEs.");
      }
    }
  }

  private static void requireIndexable(TableRule rule, TableSchema schema) {
    SourceLocation line = rule.lineOf("lookup");
    for (String name : rule.lookup().stream().flatMap(List::stream).toList()) {
      Column column = column(line, schema, name);
      if (!LookupLayout.canIndex(column) && !CommonSchema.isUnsettled(column)) {
        throw line.refuse(
            "Rows cannot be looked up by %s, which is %s."
                .formatted(name, column.isGenerated() ? "generated" : column.columnType()),
            "List stored integers, DATEs, DATETIMEs, or strings other than TEXT and BLOB.");
      }
    }
  }

  private static void requireInnoDb(TableRule rule, String table, TableSchema schema) {
    if (!schema.engine().equalsIgnoreCase("InnoDB")) {
      throw rule.lineOf("physical")
          .refuse(table + " is not an InnoDB table, so it has no snapshots.", "Use ENGINE=InnoDB.");
    }
  }

  private static void requireAlike(
      TableRule rule, PhysicalTable table, TableSchema own, TableSchema first) {
    for (int i = 0; i < Math.max(own.columns().size(), first.columns().size()); i++) {
      if (!shown(own, i).equalsIgnoreCase(shown(first, i))) {
        throw rule.lineOf("physical")
            .refuse(
                "Column %d is %s in %s, but %s in %s."
                    .formatted(
                        i + 1, shown(own, i), table, shown(first, i), rule.physical().get(0)),
                rule.isBroadcast()
                    ? "Make the copies alike."
                    : "Make the tables alike, or read them as a union.");
      }
    }
  }

  private static String shown(TableSchema schema, int index) {
    List<Column> columns = schema.columns();
    return index < columns.size()
        ? columns.get(index).name() + " " + columns.get(index).definition()
        : "missing";
  }

  private Placement placement(TableRule rule, TableSchema schema) {
    SourceLocation line = rule.lineOf("shard_key");
    Column key = column(line, schema, requireNonNull(rule.shardKey()));
    if (!KeyType.canBeKey(key)) {
      throw line.refuse(
          "A column of type " + key.definition() + " cannot be a shard key.",
          "Use an integer, string or date column.");
    }
    if (rule.method() == TableRule.Method.MOD && key.kind() != TypeKind.INTEGER) {
      throw line.refuse(
          "The mod method needs an integer, and " + key.name() + " is " + key.columnType() + ".",
          "Use hash.");
    }
    if (key.changesByItself()) {
      throw line.refuse(
          "MySQL sets " + key.name() + " by itself, which could leave a row in the wrong table.",
          "Use a column that is neither generated nor ON UPDATE.");
    }
    KeyType type = new KeyType(key);
    List<Key> bounds = rule.bounds().stream().map(text -> bound(rule, type, text)).toList();
    Placement placement = new Placement(rule.method(), type, rule.physical().size(), bounds);
    if (!placement.boundsAscend()) {
      throw rule.lineOf("bounds")
          .refuse(
              "These do not ascend as values of " + key.name() + ".",
              "List each bound once, the lowest first.");
    }
    return placement;
  }

  private Key bound(TableRule rule, KeyType type, String text) {
    Column column = type.column();
    Collation collation = column.collation();
    if (collation != null || column.kind() == TypeKind.BYTES) {
      String literal = SqlBuilder.literal(text);
      return type.ofShown(
          connections
              .to(map.home())
              .value(
                  "SELECT HEX("
                      + (collation == null ? literal : collation.weightOf(literal))
                      + ")"));
    }
    Key key = type.parse(text);
    if (key == null) {
      throw rule.lineOf("bounds")
          .refuse(
              "'%s' is no value of %s, which is %s."
                  .formatted(text, column.name(), column.columnType()),
              column.kind().isDated()
                  ? "Write dates as 2024-01-31 or 2024-01-31 12:00:00."
                  : "Write whole numbers.");
    }
    return key;
  }

  private static List<Column> pageKey(
      TableRule rule, TableSchema schema, List<TableSchema> physical) {
    if (rule.isBroadcast()) {
      return List.of();
    }
    boolean hasDefault = DEFAULT_PAGE_KEY.stream().allMatch(name -> schema.column(name) != null);
    List<String> names = rule.pageKey().isEmpty() && hasDefault ? DEFAULT_PAGE_KEY : rule.pageKey();
    List<Column> key =
        names.stream().map(name -> column(rule.lineOf("page_key"), schema, name)).toList();
    ListOrders orders = new ListOrders(schema, physical);
    return key.isEmpty() ? orders.primaryKey() : orders.completed(key);
  }

  private static Column column(SourceLocation line, TableSchema schema, String name) {
    Column column = schema.column(name);
    if (column == null) {
      throw line.refuse(
          "The table has no column " + name + ".",
          schema.columns().stream()
              .map(Column::name)
              .collect(Collectors.joining(", ", "Name one of ", ".")));
    }
    return column;
  }

  /** Whether every value of the old key stays the same value, with the same canonical bytes. */
  public static boolean placesAlike(Column old, Column key) {
    if (old.kind() != key.kind() || !Objects.equals(old.collation(), key.collation())) {
      return false;
    }
    return switch (old.kind()) {
      case INTEGER -> {
        int growth = INTEGERS.indexOf(key.dataType()) - INTEGERS.indexOf(old.dataType());
        yield old.isUnsigned() == key.isUnsigned() ? growth >= 0 : old.isUnsigned() && growth > 0;
      }
      case TEXT, BYTES ->
          old.dataType().equals(key.dataType())
              && (old.dataType().equals("binary")
                  ? key.length() == old.length()
                  : key.length() >= old.length());
      default -> old.columnType().equals(key.columnType());
    };
  }
}
