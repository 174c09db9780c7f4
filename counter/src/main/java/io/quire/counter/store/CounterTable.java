package io.quire.counter.store;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.OwnNames;
import java.util.HexFormat;

/**
 * The names in the two tables that hold one physical table's counter. The first has its header, its
 * rank trees and its deltas, told apart by their kind. The second has its groups.
 */
public final class CounterTable {
  public static final String KIND = "_quire_kind";
  public static final String ID = "_quire_id";
  public static final String ROWS = "_quire_rows";
  public static final String DATA = "_quire_data";
  public static final String FAMILY = "_quire_family";
  public static final String SCOPE = "_quire_scope";
  public static final String COMBINATION = "_quire_combination";

  public static final int NODE = 0;
  public static final int WRITES = 99;

  /** Its rows are the folded ones, and all greater kinds are deltas. */
  public static final int HEADER = 100;

  /** Deltas that a replica lacks, and that are therefore never folded. */
  public static final int UNLOGGED = 127;

  public static final int FIRST_DELTA = 128;

  /**
   * A partly rolled back transaction keeps a lock on the gap where its deltas were. So writers are
   * spread over this many kinds, each behind a row that stays.
   */
  public static final int DELTA_KINDS = 16;

  /** The most deltas of one table that a reader of its rank trees takes in. */
  public static final int MOST_DELTAS = 10_000;

  private CounterTable() {}

  public static String name(String table) {
    String listable =
        isListable(table)
            ? table
            : table.replace('`', '_') + "_" + HexFormat.of().toHexDigits(table.hashCode());
    return OwnNames.trigger("counter", listable);
  }

  /** MySQL garbles a name with a backtick in the text that it lists of a trigger. */
  static boolean isListable(String name) {
    return name.indexOf('`') < 0;
  }

  public static String groupsName(String table) {
    return OwnNames.trigger("groups", table);
  }

  /** Its full name for SQL. */
  public static String sql(PhysicalTable table) {
    return qualified(table, name(table.name()));
  }

  public static String groupsSql(PhysicalTable table) {
    return qualified(table, groupsName(table.name()));
  }

  /** Whoever changes a counter's folded counts holds this, in the table's database. */
  public static NamedLock foldLock(String table) {
    return NamedLock.inDatabase("counts of " + table);
  }

  /** Whoever installs, builds or removes a counter holds this, and takes it first. */
  public static NamedLock upkeepLock(String table) {
    return NamedLock.inDatabase("counter of " + table);
  }

  private static String qualified(PhysicalTable table, String name) {
    return SqlBuilder.quoted(table.database().name()) + "." + SqlBuilder.quoted(name);
  }
}
