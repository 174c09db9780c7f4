package io.quire.protocol.parameter;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.wire.BinaryRows;
import io.quire.protocol.wire.BinaryTimes;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.PayloadReader;
import java.time.ZoneOffset;
import org.jspecify.annotations.Nullable;

/** The value of one parameter. Numbers and times are held as their text. */
public final class ParameterValue {
  public static final ParameterValue NULL = new ParameterValue(Kind.NULL, "");

  private static final int UNSIGNED = 0x8000;
  private static final int WITH_ZONE_BYTES = 13;
  private static final int LARGEST_OFFSET_MINUTES = 14 * 60;

  public enum Kind {
    NULL,
    INTEGER,
    UNSIGNED,
    DECIMAL,
    REAL,
    DATE,
    TIME,
    TIMESTAMP,
    TEXT,
    BYTES
  }

  private final Kind kind;
  private final byte[] bytes;
  private final @Nullable String charset;

  private ParameterValue(Kind kind, byte[] bytes, @Nullable String charset) {
    this.kind = kind;
    this.bytes = bytes;
    this.charset = charset;
  }

  public ParameterValue(Kind kind, byte[] bytes) {
    this(kind, bytes, null);
  }

  public ParameterValue(Kind kind, String text) {
    this(kind, text.getBytes(US_ASCII));
  }

  /** Reads a value whose type is a code and flags, as COM_STMT_EXECUTE gives them. */
  public static ParameterValue read(PayloadReader in, int type) {
    int code = type & 0xff;
    int width = ColumnType.integerWidth(code);
    if (width > 0) {
      boolean unsigned = (type & UNSIGNED) != 0;
      return new ParameterValue(
          unsigned ? Kind.UNSIGNED : Kind.INTEGER, BinaryRows.readInteger(in, width, unsigned));
    }
    return switch (code) {
      case ColumnType.NULL -> NULL;
      case ColumnType.FLOAT, ColumnType.DOUBLE ->
          new ParameterValue(Kind.REAL, Double.toString(BinaryRows.readReal(in, code)));
      case ColumnType.DATE -> time(Kind.DATE, in, code);
      case ColumnType.TIME -> time(Kind.TIME, in, code);
      case ColumnType.DATETIME, ColumnType.TIMESTAMP -> time(Kind.TIMESTAMP, in, code);
      default -> of(in.lengthEncodedBytes(), type);
    };
  }

  /** A value that travels as a string. */
  public static ParameterValue of(byte[] bytes, int type) {
    Kind kind =
        switch (type & 0xff) {
          case ColumnType.DECIMAL, ColumnType.NEW_DECIMAL -> Kind.DECIMAL;
          case ColumnType.VARCHAR,
              ColumnType.VAR_STRING,
              ColumnType.STRING,
              ColumnType.ENUM,
              ColumnType.SET,
              ColumnType.JSON ->
              Kind.TEXT;
          case ColumnType.TINY_BLOB,
              ColumnType.MEDIUM_BLOB,
              ColumnType.LONG_BLOB,
              ColumnType.BLOB,
              ColumnType.BIT,
              ColumnType.VECTOR,
              ColumnType.GEOMETRY ->
              Kind.BYTES;
          default -> throw ProtocolErrors.wrongArguments("a string has the type " + (type & 0xff));
        };
    return new ParameterValue(kind, bytes);
  }

  public Kind kind() {
    return kind;
  }

  /** Text that the client's character set cannot hold. */
  public static ParameterValue foreign(byte[] bytes, String charset) {
    return new ParameterValue(Kind.TEXT, bytes, charset);
  }

  /** The character set of text, unless that is the client's. */
  @Nullable String charset() {
    return charset;
  }

  boolean isString() {
    return kind == Kind.TEXT || kind == Kind.BYTES;
  }

  boolean isTime() {
    return kind == Kind.DATE || kind == Kind.TIME || kind == Kind.TIMESTAMP;
  }

  /** Whether it is the client's text, and some character set may be unable to hold it. */
  public boolean isTextBeyondAscii() {
    if (kind == Kind.TEXT && charset == null) {
      for (byte each : bytes) {
        if (each < 0) {
          return true;
        }
      }
    }
    return false;
  }

  public byte[] bytes() {
    return bytes;
  }

  /** One character for each byte. */
  String text() {
    return new String(bytes, ISO_8859_1);
  }

  private static ParameterValue time(Kind kind, PayloadReader in, int code) {
    byte[] packed = in.lengthEncodedBytes();
    PayloadReader fields = new PayloadReader(packed);
    String text = BinaryTimes.read(fields, code, BinaryTimes.MICROS);
    if (kind != Kind.TIMESTAMP || packed.length != WITH_ZONE_BYTES) {
      return new ParameterValue(kind, text);
    }
    int minutes = (short) fields.fixed(2);
    if (Math.abs(minutes) > LARGEST_OFFSET_MINUTES) {
      throw ProtocolErrors.wrongArguments("a time zone is out of range");
    }
    return new ParameterValue(
        kind, text + ZoneOffset.ofTotalSeconds(60 * minutes).getId().replace("Z", "+00:00"));
  }
}
