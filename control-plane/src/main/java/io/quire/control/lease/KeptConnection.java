package io.quire.control.lease;

import io.quire.protocol.error.SqlError;
import io.quire.router.config.Database;
import io.quire.router.metadata.AdminConnection;
import io.vertx.core.Vertx;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A connection that is kept between uses, and opened anew when it fails. */
final class KeptConnection {
  private final Vertx vertx;
  private final Database database;
  private @Nullable AdminConnection kept;

  KeptConnection(Vertx vertx, Database database) {
    this.vertx = vertx;
    this.database = database;
  }

  /** The work may run twice, since the server may have closed the connection meanwhile. */
  synchronized <T> T use(Function<AdminConnection, T> work) {
    boolean old = kept != null;
    try {
      if (kept == null) {
        kept = AdminConnection.open(vertx, database);
      }
      return work.apply(kept);
    } catch (SqlError failure) {
      close();
      if (old) {
        return use(work);
      }
      throw failure;
    }
  }

  synchronized void close() {
    if (kept != null) {
      kept.close();
      kept = null;
    }
  }
}
