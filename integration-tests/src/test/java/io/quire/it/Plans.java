package io.quire.it;

import io.quire.it.rig.Client;

/** What EXPLAIN tells of a count. */
final class Plans {
  private Plans() {}

  /** How many physical tables it reads row by row. */
  static long scanned(Client client, String count) {
    return client
        .plan(count)
        .lines()
        .filter(line -> line.contains("SELECT COUNT(") && !line.contains("_quire"))
        .count();
  }
}
