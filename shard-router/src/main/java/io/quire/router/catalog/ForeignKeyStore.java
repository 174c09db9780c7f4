package io.quire.router.catalog;

import static io.quire.router.metadata.MetadataTable.FOREIGN_KEYS;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.schema.ForeignKey;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Home's record of the foreign keys that gateways keep. It is a stored format. Calls block. */
public record ForeignKeyStore(AdminConnection home) {
  public List<ForeignKey> read() {
    List<ForeignKey> keys = new ArrayList<>();
    for (AdminConnection.Row row :
        new MetadataStore(home).read(FOREIGN_KEYS, "table_name, foreign_keys", "")) {
      for (Object key : new JsonArray(row.text(1))) {
        keys.add(decode(row.text(0), (JsonObject) key));
      }
    }
    return keys;
  }

  /** Replaces the keys of these children, all at once. */
  public void write(Map<String, List<ForeignKey>> byChild) {
    if (byChild.isEmpty()) {
      return;
    }
    MetadataStore store = new MetadataStore(home);
    store.write(
        FOREIGN_KEYS,
        "REPLACE INTO %s (table_name, format_version, foreign_keys) VALUES %s"
            .formatted(
                FOREIGN_KEYS,
                byChild.entrySet().stream()
                    .map(each -> row(each.getKey(), each.getValue()))
                    .collect(joining(", "))));
    home.execute("DELETE FROM " + FOREIGN_KEYS + " WHERE foreign_keys = '[]'");
  }

  private static String row(String child, List<ForeignKey> keys) {
    JsonArray list = new JsonArray(keys.stream().map(ForeignKeyStore::encode).toList());
    return "(%s, %s, %s)"
        .formatted(
            SqlBuilder.literal(child), FOREIGN_KEYS.format(), SqlBuilder.literal(list.encode()));
  }

  private static JsonObject encode(ForeignKey key) {
    return new JsonObject()
        .put("name", key.name())
        .put("columns", new JsonArray(key.childColumns()))
        .put("parent", key.parent())
        .put("parent_columns", new JsonArray(key.parentColumns()))
        .put("on_delete", key.onDelete().sql())
        .put("on_update", key.onUpdate().sql())
        .put("generated_index", key.generatedIndex());
  }

  private static ForeignKey decode(String child, JsonObject key) {
    return new ForeignKey(
        key.getString("name"),
        child,
        names(key.getJsonArray("columns")),
        key.getString("parent"),
        names(key.getJsonArray("parent_columns")),
        ForeignKey.Action.of(key.getString("on_delete")),
        ForeignKey.Action.of(key.getString("on_update")),
        true,
        key.getString("generated_index", ""));
  }

  private static List<String> names(JsonArray list) {
    return list.stream().map(String.class::cast).toList();
  }
}
