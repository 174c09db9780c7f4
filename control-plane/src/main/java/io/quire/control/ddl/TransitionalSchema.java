package io.quire.control.ddl;

import static java.util.Objects.requireNonNull;

import io.quire.control.inspect.TableReader;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.TableRule;
import io.quire.router.schema.ColumnJson;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.UniqueKey;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** What a table is served with while it is altered, as a notice carries it. A stored format. */
public final class TransitionalSchema {
  private TransitionalSchema() {}

  static String write(ShardedTable table) {
    TableSchema schema = table.schema();
    ShardedTable.Change change = requireNonNull(table.change());
    return new JsonObject()
        .put("statement", change.statement())
        .put("hides_id", change.hidesId())
        .put("pauses_writes", change.pausesWrites())
        .put("adopted", table.adopted())
        .put("engine", schema.engine())
        .put("collation", schema.collation())
        .put("columns", array(schema.columns(), ColumnJson::write))
        .put("indexes", array(schema.indexes(), TransitionalSchema::write))
        .put("unique_keys", array(schema.uniqueKeys(), TransitionalSchema::write))
        .encode();
  }

  public static boolean pausesWrites(String detail) {
    return new JsonObject(detail).getBoolean("pauses_writes", false);
  }

  public static ShardedTable read(String detail, TableRule rule, TableReader reader) {
    JsonObject json = new JsonObject(detail);
    TableSchema common =
        new TableSchema(
            json.getString("engine"),
            json.getString("collation"),
            list(json.getJsonArray("columns"), ColumnJson::read),
            list(json.getJsonArray("indexes"), TransitionalSchema::index));
    if (json.containsKey("unique_keys")) {
      common =
          new TableSchema(
              common.engine(),
              common.collation(),
              common.columns(),
              common.indexes(),
              list(json.getJsonArray("unique_keys"), TransitionalSchema::uniqueKey));
    }
    String statement = json.getString("statement");
    ShardedTable table =
        reader.describeChanging(
            rule, common, List.of(common), json.getBoolean("adopted"), statement);
    return new ShardedTable(
            rule,
            table.schema(),
            table.parts(),
            table.placement(),
            table.pageKey(),
            table.adopted(),
            new ShardedTable.Change(statement, json.getBoolean("hides_id"), pausesWrites(detail)))
        .withTriggers(table.triggers());
  }

  private static JsonObject write(Index index) {
    return new JsonObject()
        .put("name", index.name())
        .put("unique", index.unique())
        .put("columns", array(index.columns(), name -> JsonObject.of("column", name)))
        .put(
            "keys",
            array(
                index.keys(),
                key -> JsonObject.of("column", key.column(), "descending", key.descending())));
  }

  private static Index index(JsonObject json) {
    return new Index(
        json.getString("name"),
        list(json.getJsonArray("columns"), each -> each.getString("column")),
        json.getBoolean("unique"),
        list(
            json.getJsonArray("keys"),
            key -> new Index.Key(key.getString("column"), key.getBoolean("descending"))));
  }

  private static JsonObject write(UniqueKey key) {
    return new JsonObject()
        .put("name", key.name())
        .put("visible", key.visible())
        .put("inputs", array(key.inputs(), name -> JsonObject.of("column", name)))
        .put(
            "parts",
            array(
                key.parts(),
                part ->
                    JsonObject.of(
                        "column",
                        part.column(),
                        "prefix",
                        part.prefix(),
                        "expression",
                        part.expression())));
  }

  private static UniqueKey uniqueKey(JsonObject json) {
    return new UniqueKey(
        json.getString("name"),
        list(
            json.getJsonArray("parts"),
            part ->
                new UniqueKey.Part(
                    part.getString("column"),
                    part.getInteger("prefix"),
                    part.getString("expression"))),
        list(json.getJsonArray("inputs"), each -> each.getString("column")),
        json.getBoolean("visible"));
  }

  private static <T> JsonArray array(List<T> items, Function<T, JsonObject> writer) {
    return new JsonArray(items.stream().map(writer).toList());
  }

  private static <T> List<T> list(JsonArray array, Function<JsonObject, T> reader) {
    return IntStream.range(0, array.size()).mapToObj(array::getJsonObject).map(reader).toList();
  }
}
