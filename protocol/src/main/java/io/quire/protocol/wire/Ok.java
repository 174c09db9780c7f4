package io.quire.protocol.wire;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

/**
 * How a statement ended well.
 *
 * @param info such as {@code Rows matched: 1 Changed: 1 Warnings: 0}, one character for each byte
 */
public record Ok(long affectedRows, long insertId, int status, int warnings, String info) {
  public static final int IN_TRANSACTION = 1;
  public static final int AUTOCOMMIT = 1 << 1;
  public static final int MORE_RESULTS = 1 << 3;
  public static final int CURSOR_EXISTS = 1 << 6;
  public static final int LAST_ROW_SENT = 1 << 7;
  public static final int NO_BACKSLASH_ESCAPES = 1 << 9;
  public static final int OUT_PARAMETERS = 1 << 12;
  public static final int IN_READ_ONLY_TRANSACTION = 1 << 13;

  public static final int HEADER = 0x00;
  public static final int END_OF_ROWS_HEADER = 0xfe;

  public static final Ok NOTHING = withWarnings(0);

  public static Ok withWarnings(int warnings) {
    return new Ok(0, 0, 0, warnings, "");
  }

  public static Ok parse(byte[] payload) {
    PayloadReader in = new PayloadReader(payload).skip(1);
    return new Ok(
        in.lengthEncoded(),
        in.lengthEncoded(),
        in.fixed(2),
        in.fixed(2),
        in.hasMore() ? new String(in.lengthEncodedBytes(), ISO_8859_1) : "");
  }

  /** Whether a packet among rows is their end. A row that starts alike is at least 16 MB long. */
  public static boolean endsRows(byte[] payload) {
    return (payload[0] & 0xff) == END_OF_ROWS_HEADER && payload.length < 0xffffff;
  }

  public byte[] encode(int header, int clientStatus) {
    PayloadWriter out =
        new PayloadWriter()
            .fixed(1, header)
            .lengthEncoded(affectedRows)
            .lengthEncoded(insertId)
            .fixed(2, clientStatus)
            .fixed(2, Math.min(warnings, 0xffff));
    return (info.isEmpty() ? out : out.lengthEncodedBytes(info.getBytes(ISO_8859_1))).build();
  }

  /** The older end marker, for clients without DEPRECATE_EOF. */
  public byte[] encodeAsEof(int clientStatus) {
    return new PayloadWriter()
        .fixed(1, END_OF_ROWS_HEADER)
        .fixed(2, Math.min(warnings, 0xffff))
        .fixed(2, clientStatus)
        .build();
  }
}
