package io.quire.it.rig;

/** What EXPLAIN tells of a count. */
public final class Plans {
  private Plans() {}

  /** How many physical tables it reads row by row. */
  public static long scanned(Client client, String count) {
    return client
        .plan(count)
        .lines()
        .filter(line -> line.contains("SELECT COUNT(") && !line.contains("_quire"))
        .count();
  }
}
