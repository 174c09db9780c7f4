package io.quire.router.schema;

import java.util.List;

/**
 * One visible B-tree index.
 *
 * @param columns in lower case, as far as they are whole columns in the first one's direction
 * @param unique whether those columns alone are unique
 * @param keys all that it is sorted by
 */
public record Index(String name, List<String> columns, boolean unique, List<Key> keys) {
  /**
   * One part of an index.
   *
   * @param column in lower case; empty for an expression or a prefix
   */
  public record Key(String column, boolean descending) {}

  boolean sortsBy(String column) {
    for (Key key : keys) {
      if (key.column.equals(column)) {
        return true;
      }
    }
    return false;
  }

  public boolean isPrimary() {
    return name.equals("PRIMARY");
  }
}
