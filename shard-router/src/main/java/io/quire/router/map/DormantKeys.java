package io.quire.router.map;

import java.util.ArrayList;
import java.util.List;
import org.yaml.snakeyaml.nodes.MappingNode;

/**
 * Keys that a map may have but that the gateway does not act on yet. Their form is checked, and
 * each earns a notice, so that nobody relies on one unawares.
 */
final class DormantKeys {
  private final List<String> notices = new ArrayList<>();

  void note(Value value, String subject) {
    notices.add(value.line() + ": " + subject + " has no effect yet.");
  }

  List<String> notices() {
    return List.copyOf(notices);
  }

  void admin(Value value) {
    Addresses.listener(value);
    note(value, "This key");
  }

  void redis(Value value) {
    List<Value> urls =
        value.node() instanceof MappingNode
            ? Section.ofSecrets(value, List.of("cluster"))
                .require("cluster", "List the URLs of the Redis cluster.")
                .items()
            : List.of(value);
    for (Value url : urls) {
      if (!url.text().matches("rediss?://.+")) {
        throw url.refuse("This is not a Redis URL.", "Write redis://host:port.");
      }
    }
    note(value, "This key");
  }
}
