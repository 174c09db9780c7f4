package io.quire.control.lease;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.router.metadata.OwnNames;
import java.util.UUID;

/**
 * The latest word on one table.
 *
 * @param table its logical name, or {@link #HOME_OBJECTS}
 * @param author the instance that wrote it
 * @param detail for {@link Phase#ALTERING}, what is to be served
 */
public record SchemaEvent(String table, long version, long author, Phase phase, String detail) {
  /** Stands for home's views and stored programs. No table has this name. */
  public static final String HOME_OBJECTS = "";

  private static final String REVOCATION = OwnNames.PREFIX + "_ids.";

  /** What stands for a table's blocks of ids. The detail of such a notice is the table's name. */
  static String revocationOf(String table) {
    return REVOCATION + UUID.nameUUIDFromBytes(table.getBytes(UTF_8));
  }

  boolean isRevocation() {
    return table.startsWith(REVOCATION);
  }

  /** What the other gateways are to do with the table. The names are a stored format. */
  public enum Phase {
    /** Read it anew from the servers. */
    SETTLED,
    /** The same, and expect a change. */
    BEGUN,
    /** Serve it as the detail says. */
    ALTERING,
    /** Do not serve it. */
    WITHHELD
  }
}
