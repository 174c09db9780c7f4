package io.quire.protocol.wire;

/** The capability flags that the gateway uses. */
public final class Capability {
  public static final int LONG_PASSWORD = 1;
  public static final int FOUND_ROWS = 1 << 1;
  public static final int LONG_FLAG = 1 << 2;
  public static final int CONNECT_WITH_DB = 1 << 3;
  public static final int LOCAL_FILES = 1 << 7;
  public static final int PROTOCOL_41 = 1 << 9;
  public static final int SSL = 1 << 11;
  public static final int TRANSACTIONS = 1 << 13;
  public static final int SECURE_CONNECTION = 1 << 15;
  public static final int MULTI_STATEMENTS = 1 << 16;
  public static final int MULTI_RESULTS = 1 << 17;
  public static final int PS_MULTI_RESULTS = 1 << 18;
  public static final int PLUGIN_AUTH = 1 << 19;
  public static final int CONNECT_ATTRIBUTES = 1 << 20;
  public static final int PLUGIN_AUTH_LENGTH_ENCODED = 1 << 21;
  public static final int DEPRECATE_EOF = 1 << 24;
  public static final int QUERY_ATTRIBUTES = 1 << 27;

  /** What the gateway speaks on both sides. */
  public static final int BASE =
      LONG_PASSWORD
          | LONG_FLAG
          | LOCAL_FILES
          | PROTOCOL_41
          | TRANSACTIONS
          | SECURE_CONNECTION
          | PLUGIN_AUTH
          | PLUGIN_AUTH_LENGTH_ENCODED
          | DEPRECATE_EOF;

  private Capability() {}
}
