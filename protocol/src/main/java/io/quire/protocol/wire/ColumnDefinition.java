package io.quire.protocol.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import java.util.List;

/** The packet that describes one column of a result. */
public final class ColumnDefinition {
  private static final int UTF8MB4 = 45;
  private static final int BINARY = 63;
  private static final int LONG = 3;
  private static final int LONGLONG = 8;
  private static final int VAR_STRING = 253;
  private static final int NOT_NULL = 1;
  private static final int UNSIGNED = 32;

  private ColumnDefinition() {}

  public static byte[] text(String label) {
    return of(label, UTF8MB4, 2048, VAR_STRING, NOT_NULL);
  }

  public static byte[] textOrNull(String label) {
    return of(label, UTF8MB4, 16_384, VAR_STRING, 0);
  }

  public static byte[] number(String label) {
    return of(label, BINARY, 5, LONG, NOT_NULL | UNSIGNED);
  }

  public static byte[] count(String label) {
    return of(label, BINARY, 21, LONGLONG, UNSIGNED);
  }

  /** The same column, said to come from another database and table if it comes from any. */
  public static byte[] relocated(byte[] definition, byte[] database, byte[] table) {
    PayloadReader in = new PayloadReader(definition);
    PayloadWriter out = new PayloadWriter(definition.length + database.length + table.length);
    for (byte[] name : List.of(database, table)) {
      // The catalog comes before the one, and the alias before the other.
      in.copyValueTo(out);
      long oldLength = in.lengthEncoded();
      in.skip(oldLength);
      if (oldLength == 0) {
        out.lengthEncoded(0);
      } else {
        out.lengthEncodedBytes(name);
      }
    }
    return out.bytes(definition, in.position(), definition.length - in.position()).build();
  }

  public static byte[] database(byte[] definition) {
    return new PayloadReader(definition).skipValues(1).lengthEncodedBytes();
  }

  /** The name by which the statement knows the column's table. */
  public static byte[] alias(byte[] definition) {
    return new PayloadReader(definition).skipValues(2).lengthEncodedBytes();
  }

  /** The real name of the column's table. */
  public static byte[] table(byte[] definition) {
    return new PayloadReader(definition).skipValues(3).lengthEncodedBytes();
  }

  public static byte[] label(byte[] definition) {
    return new PayloadReader(definition).skipValues(4).lengthEncodedBytes();
  }

  /** The column's own name, whatever its label. */
  public static byte[] column(byte[] definition) {
    return new PayloadReader(definition).skipValues(5).lengthEncodedBytes();
  }

  /** The same column, said to come from another table of its database if it comes from any. */
  public static byte[] withTable(byte[] definition, byte[] table) {
    return relocated(
        definition, new PayloadReader(definition).skipValues(1).lengthEncodedBytes(), table);
  }

  /** A column with the database, table and names of one definition, and the type of another. */
  public static byte[] withNamesOf(byte[] named, byte[] typed) {
    return new PayloadWriter()
        .bytes(Arrays.copyOf(named, new PayloadReader(named).skipValues(6).position()))
        .bytes(new PayloadReader(typed).skipValues(6).rest())
        .build();
  }

  /** The same column as an outer join gives it. */
  public static byte[] nullable(byte[] definition) {
    byte[] changed = definition.clone();
    int flags = new PayloadReader(definition).skipValues(6).skip(8).position();
    changed[flags] = (byte) (changed[flags] & ~NOT_NULL);
    return changed;
  }

  private static byte[] of(String label, int collation, int length, int type, int flags) {
    return new PayloadWriter()
        .lengthEncodedBytes("def".getBytes(UTF_8))
        .bytes(new byte[3])
        .lengthEncodedBytes(label.getBytes(UTF_8))
        .fixed(1, 0)
        .fixed(1, 12)
        .fixed(2, collation)
        .fixed(4, length)
        .fixed(1, type)
        .fixed(2, flags)
        .bytes(new byte[3])
        .build();
  }
}
