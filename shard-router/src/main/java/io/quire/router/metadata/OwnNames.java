package io.quire.router.metadata;

import java.util.HexFormat;

/** The names of what the gateway adds to users' databases. */
public final class OwnNames {
  public static final String PREFIX = "_quire";

  /** How the name of the invisible column starts that numbers a listing's rows. */
  public static final String LISTING_POSITION = PREFIX + "_position_";

  private static final int LONGEST = 64;

  private OwnNames() {}

  public static boolean isOwn(String name) {
    return name.regionMatches(true, 0, PREFIX, 0, PREFIX.length());
  }

  public static boolean isListingPosition(String column) {
    return column.startsWith(LISTING_POSITION);
  }

  /** A table's trigger. A name that would be too long ends in a hash of the table's name. */
  public static String trigger(String purpose, String table) {
    String name = PREFIX + "_" + purpose + "_" + table;
    return name.length() <= LONGEST
        ? name
        : name.substring(0, LONGEST - 9) + "_" + HexFormat.of().toHexDigits(table.hashCode());
  }
}
