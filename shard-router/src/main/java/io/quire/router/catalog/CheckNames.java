package io.quire.router.catalog;

import java.util.HexFormat;
import java.util.regex.Pattern;

/**
 * The names of CHECK constraints in one physical table. Such a name is unique in its database, so
 * no two tables there can both use the client's.
 */
public record CheckNames(String logicalTable, String physicalTable) {
  private static final int LONGEST = 64;
  private static final Pattern GENERATED = Pattern.compile("_chk_\\d+");

  public String physical(String name) {
    if (logicalTable.equals(physicalTable)) {
      return name;
    }
    String own =
        isGenerated(name, logicalTable)
            ? physicalTable + name.substring(logicalTable.length())
            : name + "_" + physicalTable;
    return own.length() <= LONGEST
        ? own
        : own.substring(0, LONGEST - 9) + "_" + HexFormat.of().toHexDigits(own.hashCode());
  }

  /** A name that Quire did not choose, or had to cut, stays as it is. */
  public String logical(String name) {
    if (logicalTable.equals(physicalTable)) {
      return name;
    }
    if (isGenerated(name, physicalTable)) {
      return logicalTable + name.substring(physicalTable.length());
    }
    return name.endsWith("_" + physicalTable)
        ? name.substring(0, name.length() - physicalTable.length() - 1)
        : name;
  }

  private static boolean isGenerated(String name, String table) {
    return name.startsWith(table) && GENERATED.matcher(name.substring(table.length())).matches();
  }
}
