package io.quire.protocol.wire;

/**
 * What the definition of a column or parameter says of its values.
 *
 * @param computed whether it is an expression and not a table's column
 */
public record ColumnType(
    int code, boolean unsigned, boolean zeroFilled, int decimals, boolean bytes, boolean computed) {
  public static final int DECIMAL = 0;
  public static final int TINY = 1;
  public static final int SHORT = 2;
  public static final int LONG = 3;
  public static final int FLOAT = 4;
  public static final int DOUBLE = 5;
  public static final int NULL = 6;
  public static final int TIMESTAMP = 7;
  public static final int LONGLONG = 8;
  public static final int INT24 = 9;
  public static final int DATE = 10;
  public static final int TIME = 11;
  public static final int DATETIME = 12;
  public static final int YEAR = 13;
  public static final int VARCHAR = 15;
  public static final int BIT = 16;
  public static final int VECTOR = 242;
  public static final int JSON = 245;
  public static final int NEW_DECIMAL = 246;
  public static final int ENUM = 247;
  public static final int SET = 248;
  public static final int TINY_BLOB = 249;
  public static final int MEDIUM_BLOB = 250;
  public static final int LONG_BLOB = 251;
  public static final int BLOB = 252;
  public static final int VAR_STRING = 253;
  public static final int STRING = 254;
  public static final int GEOMETRY = 255;

  private static final int UNSIGNED_FLAG = 32;
  private static final int ZEROFILL_FLAG = 64;
  private static final int ENUM_OR_SET_FLAGS = 256 | 2048;
  private static final int BINARY_COLLATION = 63;
  private static final int NOT_FIXED = 31;

  public static ColumnType of(byte[] definition) {
    PayloadReader in = new PayloadReader(definition).skipValues(5);
    boolean computed = in.lengthEncodedBytes().length == 0;
    int collation = in.skip(1).fixed(2);
    int length = in.fixed(4);
    int code = in.fixed(1);
    // A server that does not know a parameter's type calls it a binary string of no length.
    boolean bytes =
        collation == BINARY_COLLATION && length != 0 && (code == VARCHAR || code >= TINY_BLOB);
    int flags = in.fixed(2);
    return new ColumnType(
        code,
        (flags & UNSIGNED_FLAG) != 0,
        (flags & ZEROFILL_FLAG) != 0,
        in.fixed(1),
        bytes,
        computed);
  }

  /** Whether a definition is an ENUM's or a SET's, which the protocol sends as a string. */
  public static boolean isEnumerated(byte[] definition) {
    return (new PayloadReader(definition).skipValues(6).skip(8).fixed(2) & ENUM_OR_SET_FLAGS) != 0;
  }

  /** The bytes of an integer of this type in the binary protocol, or 0 for any other type. */
  public static int integerWidth(int code) {
    return switch (code) {
      case TINY -> 1;
      case SHORT, YEAR -> 2;
      case LONG, INT24 -> 4;
      case LONGLONG -> 8;
      default -> 0;
    };
  }

  public boolean isInteger() {
    return integerWidth(code) > 0;
  }

  /** Whether a text row rounds the values, so that a binary row cannot be made from it. */
  public boolean isRoundedInText() {
    return code == FLOAT || (code == DOUBLE && decimals < NOT_FIXED);
  }
}
