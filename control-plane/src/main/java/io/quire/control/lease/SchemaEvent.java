package io.quire.control.lease;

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
