package io.quire.router.schema;

import java.util.List;

/**
 * One visible B-tree index.
 *
 * @param columns in lower case, as far as they are whole columns in the first one's direction
 * @param unique whether those columns alone are unique
 */
public record Index(String name, List<String> columns, boolean unique) {
  public boolean isPrimary() {
    return name.equals("PRIMARY");
  }
}
