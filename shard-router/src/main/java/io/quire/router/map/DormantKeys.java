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

  void listing(Value value) {
    Section listing = Section.of(value, List.of("query", "refresh", "max_rows"));
    listing.require("query", "Give the SELECT whose result is stored.").text();
    listing.find("max_rows").ifPresent(rows -> rows.number(1, Integer.MAX_VALUE));
    listing.find("refresh").ifPresent(DormantKeys::checkDuration);
    note(value, "This listing");
  }

  private static void checkDuration(Value value) {
    if (!value.text().matches("[0-9]+ ?(ms|s|m|h|d)")) {
      throw value.refuse("This is not a length of time.", "Write it as in 30s, 5m or 1h.");
    }
  }
}
