package io.quire.router.schema;

/**
 * A collation, as far as its weight strings need.
 *
 * @param padWeight in hex, the weight with which the shorter of two strings is padded when they are
 *     compared; empty under NO PAD
 * @param comparable false for the few whose padded weight strings do not give their order
 */
public record Collation(String name, String characterSet, String padWeight, boolean comparable) {
  /** SQL for the weights that a text would have in a column of this collation. */
  public String weightOf(String sql) {
    return "WEIGHT_STRING(CONVERT(%s USING %s) COLLATE %s)".formatted(sql, characterSet, name);
  }
}
