package io.quire.router.catalog;

import io.quire.router.config.Database;
import io.quire.router.config.TableRule;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import io.quire.router.schema.UniqueKey;
import io.quire.router.sharding.Placement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A logical table that is ready to be served.
 *
 * @param schema what clients see
 * @param placement null for a union or a broadcast table
 * @param pageKey the map's page key completed with the primary key, or empty
 * @param adopted whether its physical tables were there before the gateway
 * @param change null unless it is being altered; the schema is then what its tables have in common
 * @param unsteadyDefaults a broadcast table's columns whose default may differ between its copies,
 *     or any other's whose default calls RAND(seed)
 * @param rankedOrders the page key, if it {@link ListOrders#canRank can be ranked}, then each
 *     {@code sort_by} column completed with the primary key. Columns after an order's first may
 *     have any type.
 */
public record ShardedTable(
    TableRule rule,
    TableSchema schema,
    List<TableShard> parts,
    @Nullable Placement placement,
    List<Column> pageKey,
    boolean adopted,
    @Nullable Change change,
    List<String> unsteadyDefaults,
    TableTriggers triggers,
    List<List<Column>> rankedOrders) {
  public ShardedTable(
      TableRule rule,
      TableSchema schema,
      List<TableShard> parts,
      @Nullable Placement placement,
      List<Column> pageKey,
      boolean adopted,
      @Nullable Change change,
      List<String> unsteadyDefaults,
      TableTriggers triggers) {
    this(
        rule,
        schema,
        parts,
        placement,
        pageKey,
        adopted,
        change,
        unsteadyDefaults,
        triggers,
        new ListOrders(schema, parts.stream().map(TableShard::schema).toList())
            .ranked(pageKey, rule.sortBy()));
  }

  public ShardedTable(
      TableRule rule,
      TableSchema schema,
      List<TableShard> parts,
      @Nullable Placement placement,
      List<Column> pageKey,
      boolean adopted,
      @Nullable Change change) {
    this(rule, schema, parts, placement, pageKey, adopted, change, List.of(), TableTriggers.NONE);
  }

  public ShardedTable withTriggers(TableTriggers found) {
    return new ShardedTable(
        rule, schema, parts, placement, pageKey, adopted, change, unsteadyDefaults, found);
  }

  /**
   * An alteration that is under way or stopped half way.
   *
   * @param hidesId whether a table has an AUTO_INCREMENT column that is not among the common ones
   * @param pausesWrites whether rows may only be deleted, since no write could keep a coming key
   */
  public record Change(String statement, boolean hidesId, boolean pausesWrites) {
    public Change(String statement, boolean hidesId) {
      this(statement, hidesId, false);
    }

    /** Stands for the statement of a change that did not come through a gateway. */
    public static final String FOREIGN = "a change of its physical tables behind the gateway";
  }

  /** For a table that is being altered. See {@link Change#pausesWrites}. */
  public ShardedTable withWritesPaused() {
    Change old = Objects.requireNonNull(change);
    Change pausing = new Change(old.statement, old.hidesId, true);
    return new ShardedTable(
        rule, schema, parts, placement, pageKey, adopted, pausing, unsteadyDefaults, triggers);
  }

  public boolean hasWritesPaused() {
    return change != null && change.pausesWrites;
  }

  /** Whether its physical tables have been made unlike behind the gateway. */
  public boolean hasDrifted() {
    return change != null && change.statement.equals(Change.FOREIGN);
  }

  public String name() {
    return rule.name();
  }

  public boolean isUnion() {
    return rule.method() == TableRule.Method.UNION;
  }

  /** Whether each part is a copy of the whole table. Home's is the first. */
  public boolean isBroadcast() {
    return rule.isBroadcast();
  }

  /** A broadcast table's copy in home or in a shard. */
  public TableShard copyIn(Database shard) {
    return parts.stream()
        .filter(part -> part.table().database().equals(shard))
        .findFirst()
        .orElse(parts.get(0));
  }

  /** Whether each physical table may generate its own AUTO_INCREMENT values. */
  public boolean hasShardIds() {
    return rule.ids() == null ? adopted : rule.ids() == TableRule.Ids.SHARD;
  }

  public @Nullable Column autoIncrement() {
    return autoIncrementOf(schema);
  }

  private static @Nullable Column autoIncrementOf(TableSchema schema) {
    for (Column column : schema.columns()) {
      if (column.isAutoIncrement()) {
        return column;
      }
    }
    return null;
  }

  /** The column for which the gateway generates ids, if there is one. */
  public @Nullable Column globalId() {
    Column id = placement == null || hasShardIds() ? null : autoIncrement();
    return id != null && id.kind() == TypeKind.INTEGER ? id : null;
  }

  /**
   * The unique keys that no physical table can keep alone, since they lack the shard key. Under
   * {@code ids: shard}, ids are meant to repeat, and so may a key that holds one.
   */
  public List<UniqueKey> spanningKeys() {
    return spanningKeysOf(schema);
  }

  /** The same under another definition. */
  public List<UniqueKey> spanningKeysOf(TableSchema schema) {
    if (placement == null || parts.size() < 2) {
      return List.of();
    }
    Column repeating = rule.ids() == TableRule.Ids.SHARD ? autoIncrementOf(schema) : null;
    List<UniqueKey> keys = new ArrayList<>();
    for (UniqueKey key : schema.uniqueKeys()) {
      if (!key.holds(placement.keyType().column())
          && (repeating == null || !key.holds(repeating))) {
        keys.add(key);
      }
    }
    return keys;
  }

  /** The page key or else the first ranked order that starts with these columns, or empty. */
  public List<Column> orderStartingWith(List<Column> columns) {
    if (Collections.indexOfSubList(pageKey, columns) == 0) {
      return pageKey;
    }
    for (List<Column> order : rankedOrders) {
      if (Collections.indexOfSubList(order, columns) == 0) {
        return order;
      }
    }
    return List.of();
  }

  /** The columns by whose values rows are counted, in the map's order. */
  public List<Column> countBy() {
    return rule.countBy().stream().map(schema::column).filter(Objects::nonNull).toList();
  }
}
