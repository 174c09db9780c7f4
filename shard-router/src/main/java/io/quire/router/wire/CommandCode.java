package io.quire.router.wire;

/** The first byte of a command. */
public final class CommandCode {
  public static final int QUIT = 0x01;
  public static final int INIT_DB = 0x02;
  public static final int QUERY = 0x03;
  public static final int PING = 0x0e;
  public static final int STMT_PREPARE = 0x16;
  public static final int STMT_SEND_LONG_DATA = 0x18;
  public static final int STMT_CLOSE = 0x19;

  private CommandCode() {}
}
