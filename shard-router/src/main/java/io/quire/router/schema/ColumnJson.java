package io.quire.router.schema;

import io.vertx.core.json.JsonObject;

/** A column as notices and counters' layouts store it. */
public final class ColumnJson {
  private ColumnJson() {}

  public static JsonObject write(Column column) {
    JsonObject json =
        new JsonObject()
            .put("name", column.name())
            .put("data_type", column.dataType())
            .put("column_type", column.columnType())
            .put("length", column.length())
            .put("scale", column.scale())
            .put("nullable", column.nullable())
            .put("extra", column.extra());
    Collation collation = column.collation();
    return collation == null
        ? json
        : json.put("collation", collation.name())
            .put("character_set", collation.characterSet())
            .put("pad_weight", collation.padWeight())
            .put("comparable", collation.comparable());
  }

  public static Column read(JsonObject json) {
    return new Column(
        json.getString("name"),
        json.getString("data_type"),
        json.getString("column_type"),
        json.getLong("length"),
        json.getInteger("scale"),
        json.containsKey("collation")
            ? new Collation(
                json.getString("collation"),
                json.getString("character_set"),
                json.getString("pad_weight"),
                json.getBoolean("comparable"))
            : null,
        json.getBoolean("nullable"),
        json.getString("extra", ""));
  }
}
