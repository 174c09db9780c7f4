package io.quire.protocol.wire;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.error.SqlError;

/** The ERR packet. */
public final class ErrorPacket {
  private static final int HEADER = 0xff;

  private ErrorPacket() {}

  public static boolean matches(byte[] payload) {
    return payload.length > 0 && (payload[0] & 0xff) == HEADER;
  }

  public static SqlError parse(byte[] payload) {
    PayloadReader in = new PayloadReader(payload).skip(1);
    int code = in.fixed(2);
    // An error sent in place of the greeting has no SQL state.
    boolean hasState = in.hasMore() && payload[in.position()] == '#';
    String state = hasState ? new String(in.skip(1).bytes(5), US_ASCII) : "HY000";
    return new SqlError(code, state, in.rest());
  }

  public static byte[] encode(SqlError error) {
    return new PayloadWriter()
        .fixed(1, HEADER)
        .fixed(2, error.code())
        .bytes(("#" + error.state()).getBytes(US_ASCII))
        .bytes(error.text())
        .build();
  }
}
