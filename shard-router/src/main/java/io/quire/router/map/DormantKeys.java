package io.quire.router.map;

import java.util.ArrayList;
import java.util.List;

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
}
