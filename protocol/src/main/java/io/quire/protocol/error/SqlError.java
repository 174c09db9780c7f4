package io.quire.protocol.error;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/** An error as the MySQL protocol carries it. */
public final class SqlError extends RuntimeException {
  public static final int UNKNOWN_COLUMN = 1054;
  public static final int SYNTAX = 1064;
  public static final int NO_SUCH_TABLE = 1146;
  public static final int UNSUPPORTED = 1235;

  private static final long serialVersionUID = 1L;

  private final int code;
  private final String state;
  private final byte[] text;

  /** Takes the text as bytes, since a server writes it in the client's character set. */
  public SqlError(int code, String state, byte[] text) {
    super(new String(text, UTF_8), null, false, false);
    this.code = code;
    this.state = state;
    this.text = text;
  }

  public SqlError(int code, String state, String text) {
    this(code, state, text.getBytes(UTF_8));
  }

  /** Whether a failure is an error with one of these numbers. */
  public static boolean is(Throwable failure, int... codes) {
    return failure instanceof SqlError error
        && Arrays.stream(codes).anyMatch(code -> code == error.code);
  }

  public int code() {
    return code;
  }

  public String state() {
    return state;
  }

  public byte[] text() {
    return text;
  }

  @Override
  public String getMessage() {
    return new String(text, UTF_8);
  }
}
