package io.quire.router.backend;

import io.quire.protocol.error.SqlError;
import io.vertx.core.Future;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;

/** The {@link DdlProbe}s that one connection keeps, without those that it has used least lately. */
final class DdlProbeCache {
  private static final int MOST_KEPT = 32;
  private static final int TOO_MANY_STATEMENTS = 1461;

  private final Connection connection;
  private final Map<DdlProbe.Target, DdlProbe> kept = new LinkedHashMap<>(4, 0.75f, true);

  DdlProbeCache(Connection connection) {
    this.connection = connection;
  }

  Future<Long> run(DdlProbe.Target target) {
    DdlProbe probe = probeOf(target);
    return probe
        .run(this::send)
        .recover(
            failure ->
                SqlError.is(failure, TOO_MANY_STATEMENTS)
                    ? send(probe.sql()).map(ignored -> System.nanoTime())
                    : Future.failedFuture(failure));
  }

  /** The connection has been reset, which closes all statements. */
  void forget() {
    kept.clear();
  }

  private DdlProbe probeOf(DdlProbe.Target target) {
    DdlProbe old = kept.get(target);
    if (old != null && !old.isLost()) {
      return old;
    }
    if (old == null && kept.size() == MOST_KEPT) {
      old = kept.remove(kept.keySet().iterator().next());
    }
    // A user variable cannot be dropped, so names are used again. No client's can be the same.
    String name =
        old != null
            ? old.name()
            : "_quire_" + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
    DdlProbe probe = new DdlProbe(name, target);
    kept.put(target, probe);
    return probe;
  }

  private Future<String> send(String sql) {
    return connection
        .rows(connection.encode(sql))
        .map(rows -> rows.isEmpty() ? "" : rows.get(0).text(0));
  }
}
