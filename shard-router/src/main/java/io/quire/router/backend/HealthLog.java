package io.quire.router.backend;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/** Logs a change in a server's state once, though every event loop notices it for itself. */
final class HealthLog {
  private static final Logger LOG = LoggerFactory.getLogger(HealthLog.class);
  private static final long ECHO_NANOS = TimeUnit.SECONDS.toNanos(10);
  private final Map<String, Told> lastByServer = new HashMap<>();

  private record Told(String change, long at) {}

  synchronized void tell(Level level, String server, String change) {
    long now = System.nanoTime();
    Told last = lastByServer.put(server, new Told(change, now));
    if (last == null || !last.change.equals(change) || now - last.at > ECHO_NANOS) {
      LOG.atLevel(level).log("{} {}", server, change);
    }
  }
}
