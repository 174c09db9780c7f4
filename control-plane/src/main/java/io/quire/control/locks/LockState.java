package io.quire.control.locks;

import io.quire.router.txn.TableAccess;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What one gateway publishes in its row of the registry. Its JSON is a stored format.
 *
 * @param requests the locks that its clients hold or want, by their numbers
 * @param consents the names of others' requests that none of its clients stands in the way of
 */
record LockState(Map<Long, TableAccess> requests, Set<String> consents) {
  static final LockState NONE = new LockState(Map.of(), Set.of());

  static LockState parse(String text) {
    if (text.isEmpty()) {
      return NONE;
    }
    JsonObject json = new JsonObject(text);
    Map<Long, TableAccess> requests = new HashMap<>();
    JsonObject listed = json.getJsonObject("requests");
    for (String number : listed.fieldNames()) {
      JsonObject request = listed.getJsonObject(number);
      requests.put(
          Long.valueOf(number), new TableAccess(names(request, "tables"), names(request, "write")));
    }
    return new LockState(requests, names(json, "consents"));
  }

  /** Equal states give equal text. */
  String text() {
    if (equals(NONE)) {
      return "";
    }
    JsonObject listed = new JsonObject();
    new TreeMap<>(requests)
        .forEach(
            (number, access) ->
                listed.put(
                    number.toString(),
                    JsonObject.of(
                        "tables", array(access.all()), "write", array(access.written()))));
    return JsonObject.of("requests", listed, "consents", array(consents)).encode();
  }

  private static Set<String> names(JsonObject json, String key) {
    return json.getJsonArray(key).stream().map(String::valueOf).collect(Collectors.toSet());
  }

  private static JsonArray array(Set<String> names) {
    return new JsonArray(names.stream().sorted().toList());
  }
}
