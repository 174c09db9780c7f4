package io.quire.protocol.error;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;

/** InnoDB's errors for a write that would break a foreign key, word for word. */
public final class ReferenceErrors {
  public static final int ROW_IS_REFERENCED = 1451;
  public static final int NO_REFERENCED_ROW = 1452;

  /** MySQL cuts the key's description off after so many bytes. */
  private static final int LONGEST_DESCRIPTION = 192;

  private ReferenceErrors() {}

  /** Takes the child table with its database, a comma, and the key's definition. */
  public static SqlError rowIsReferenced(String key, Charset charset) {
    return failed(ROW_IS_REFERENCED, "delete or update a parent", key, charset);
  }

  public static SqlError noReferencedRow(String key, Charset charset) {
    return failed(NO_REFERENCED_ROW, "add or update a child", key, charset);
  }

  /** Takes the statement's table, its new row's first key, and the child's table and key. */
  public static SqlError cascadeDuplicate(
      String table, String entry, String child, String key, Charset charset) {
    return new SqlError(
        1761,
        "23000",
        "Foreign key constraint for table '%s', record '%s' would lead to a duplicate entry in table '%s', key '%s'"
            .formatted(table, entry, child, key)
            .getBytes(charset));
  }

  public static SqlError cascadeTooDeep(int limit) {
    return new SqlError(
        3008, "HY000", "Foreign key cascade delete/update exceeds max depth of " + limit + ".");
  }

  private static SqlError failed(int code, String action, String key, Charset charset) {
    String description = " (" + key + ")";
    CharBuffer text = CharBuffer.wrap(description);
    UTF_8.newEncoder().encode(text, ByteBuffer.allocate(LONGEST_DESCRIPTION), true);
    return new SqlError(
        code,
        "23000",
        "Cannot %s row: a foreign key constraint fails%s"
            .formatted(action, description.substring(0, text.position()))
            .getBytes(charset));
  }
}
