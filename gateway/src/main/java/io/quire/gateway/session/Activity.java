package io.quire.gateway.session;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.gateway.statement.ClientInfo;
import io.quire.protocol.sql.Dialect;
import java.nio.charset.Charset;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What a session is doing. Its event loop writes this, and any thread may read it. */
final class Activity {
  private static final int MOST_BYTES_IN_A_CHARACTER = 4;

  private volatile byte @Nullable [] sql;
  private volatile Charset charset = UTF_8;
  private volatile long since = System.nanoTime();

  void began(byte[] statement, Dialect dialect) {
    since = System.nanoTime();
    charset = dialect.charset();
    sql = statement;
  }

  void ended() {
    since = System.nanoTime();
    sql = null;
  }

  Sessions.Listed of(ClientInfo client, int longestText) {
    byte[] running = sql;
    String text = null;
    if (running != null) {
      text =
          new String(
              running,
              0,
              Math.min(running.length, longestText * MOST_BYTES_IN_A_CHARACTER),
              charset);
      text = text.substring(0, Math.min(text.length(), longestText));
    }
    return new Sessions.Listed(
        client.id(),
        client.host(),
        TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - since),
        text);
  }
}
