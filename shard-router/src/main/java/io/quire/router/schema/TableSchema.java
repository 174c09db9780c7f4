package io.quire.router.schema;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.SortedMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One real table.
 *
 * @param uniqueKeys in the order in which MySQL checks them
 * @param defaults by column name, the defaults that are NULL, an integer or a plain word, as SQL
 */
public record TableSchema(
    String engine,
    String collation,
    List<Column> columns,
    List<Index> indexes,
    List<UniqueKey> uniqueKeys,
    SortedMap<String, String> defaults) {

  /** For a table of which no default is known. */
  public TableSchema(
      String engine,
      String collation,
      List<Column> columns,
      List<Index> indexes,
      List<UniqueKey> uniqueKeys) {
    this(engine, collation, columns, indexes, uniqueKeys, Collections.emptySortedMap());
  }

  /** For a table whose unique keys are all visible, and of whole columns. */
  public TableSchema(String engine, String collation, List<Column> columns, List<Index> indexes) {
    this(
        engine,
        collation,
        columns,
        indexes,
        indexes.stream()
            .filter(Index::unique)
            .map(index -> UniqueKey.of(index.name(), index.columns()))
            .toList());
  }

  public @Nullable Column column(String name) {
    for (Column column : columns) {
      if (column.isNamed(name)) {
        return column;
      }
    }
    return null;
  }

  /** What a row that leaves a column out stores in it. Null unless that is a known constant. */
  public @Nullable String constantDefault(Column column) {
    return defaults.get(column.name());
  }

  public boolean has(String name) {
    return column(name) != null;
  }

  /** The columns that {@code *} and an INSERT without a column list mean. */
  public List<Column> visibleColumns() {
    return columns.stream().filter(column -> !column.isInvisible()).toList();
  }

  /** In lower case; empty when the table has none. */
  public List<String> primaryKey() {
    return indexes.stream()
        .filter(Index::isPrimary)
        .findFirst()
        .map(Index::columns)
        .orElse(List.of());
  }

  /**
   * The columns that tell its rows apart: those of the primary key, or of another that could be.
   */
  public List<Column> rowKey() {
    return indexes.stream()
        .filter(Index::unique)
        .sorted(Comparator.comparing(index -> !index.isPrimary()))
        .filter(index -> index.columns().stream().allMatch(this::has))
        .map(index -> index.columns().stream().map(name -> requireNonNull(column(name))).toList())
        .filter(key -> key.stream().noneMatch(Column::nullable))
        .findFirst()
        .orElse(List.of());
  }

  /** Whether no two rows can agree in all of these columns. */
  public boolean isUnique(List<Column> key) {
    List<Column> filled = new ArrayList<>(key);
    filled.removeIf(column -> !refusesNull(column));
    List<String> names = names(filled);
    for (Index index : indexes) {
      if (index.unique() && names.containsAll(index.columns())) {
        return true;
      }
    }
    return false;
  }

  /** An index that gives rows in the order of these columns. */
  public @Nullable Index indexOrderedBy(List<Column> key) {
    for (Index index : indexes) {
      // InnoDB ends every index with the primary key.
      List<String> order =
          Stream.concat(index.columns().stream(), primaryKey().stream()).distinct().toList();
      if (Collections.indexOfSubList(order, names(key)) == 0) {
        return index;
      }
    }
    return null;
  }

  /**
   * An index that gives rows in this order, read forwards or backwards.
   *
   * @param fixed columns in which all those rows agree, so that the index may start with them
   */
  public @Nullable Index indexFor(List<SortKey> order, List<Column> fixed) {
    List<String> idle = names(fixed);
    List<SortKey> wanted = new ArrayList<>(order);
    wanted.removeIf(key -> fixed.contains(key.column()));
    for (Index index : indexes) {
      List<Index.Key> keys = keysWithPrimary(index);
      keys.removeIf(key -> idle.contains(key.column()));
      if (startsWith(keys, wanted, false) || startsWith(keys, wanted, true)) {
        return index;
      }
    }
    return null;
  }

  /** Whether this one of its indexes is such an index. */
  public boolean gives(Index index, List<SortKey> order, List<Column> fixed) {
    List<Index.Key> keys = keysWithPrimary(index);
    keys.removeIf(key -> names(fixed).contains(key.column()));
    return startsWith(keys, order, false) || startsWith(keys, order, true);
  }

  /**
   * How ties are broken by the index that gives an order after the most fixed columns. Null if
   * there is no such index, or if one as good breaks them as wished.
   */
  public @Nullable List<Index.Key> tiesOfBestIndex(
      List<SortKey> order, List<SortKey> wished, List<Column> fixed) {
    List<String> idle = names(fixed);
    List<SortKey> wanted = new ArrayList<>(order);
    wanted.removeIf(key -> fixed.contains(key.column()));
    List<SortKey> whole = new ArrayList<>(wanted);
    whole.addAll(wished);
    whole.removeIf(key -> fixed.contains(key.column()));
    int best = -1;
    List<Index.Key> ties = null;
    for (Index index : indexes) {
      List<Index.Key> keys = keysWithPrimary(index);
      int leading = 0;
      while (leading < keys.size() && idle.contains(keys.get(leading).column())) {
        leading++;
      }
      keys.removeIf(key -> idle.contains(key.column()));
      boolean backwards = !startsWith(keys, wanted, false);
      if (leading < best || (backwards && !startsWith(keys, wanted, true))) {
        continue;
      }
      if (startsWith(keys, whole, false) || startsWith(keys, whole, true)) {
        ties = null;
      } else if (leading > best) {
        ties =
            keys.stream()
                .skip(wanted.size())
                .map(key -> new Index.Key(key.column(), key.descending() != backwards))
                .toList();
      }
      best = leading;
    }
    return ties;
  }

  /**
   * What must end an ORDER BY of these columns, if any of them descends. Under a LIMIT, MySQL may
   * read an index's equal values forwards although the primary key behind them should descend (its
   * bug 119198). A constant at the end keeps it from that shortcut, but not from the index.
   */
  public String endOfDescendingOrder(List<Column> order) {
    List<String> names = names(order);
    for (Index index : indexes) {
      List<Index.Key> keys = index.keys();
      int last = keys.isEmpty() ? -1 : names.indexOf(keys.get(keys.size() - 1).column());
      for (int i = last + 1; last >= 0 && i < names.size(); i++) {
        if (!index.sortsBy(names.get(i)) && primaryKey().contains(names.get(i))) {
          return ", NULL";
        }
      }
    }
    return "";
  }

  // Loops and not streams here and below, since each page asks this of each table several times.
  private List<Index.Key> keysWithPrimary(Index index) {
    List<Index.Key> keys = new ArrayList<>(index.keys());
    for (Index primary : indexes) {
      if (primary.isPrimary()) {
        for (Index.Key key : primary.keys()) {
          if (!index.sortsBy(key.column())) {
            keys.add(key);
          }
        }
      }
    }
    return keys;
  }

  private static boolean startsWith(List<Index.Key> keys, List<SortKey> order, boolean backwards) {
    boolean alike = keys.size() >= order.size();
    for (int i = 0; alike && i < order.size(); i++) {
      alike =
          order.get(i).column().isNamed(keys.get(i).column())
              && order.get(i).descending() == (keys.get(i).descending() != backwards);
    }
    return alike;
  }

  private boolean refusesNull(Column column) {
    Column own = column(column.name());
    return own != null && !own.nullable();
  }

  private static List<String> names(List<Column> columns) {
    List<String> names = new ArrayList<>(columns.size());
    columns.forEach(column -> names.add(column.name().toLowerCase(Locale.ROOT)));
    return names;
  }
}
