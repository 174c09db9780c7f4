package io.quire.router.write;

import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a step does on a write's own connections, just before or after its statements. */
public interface WriteHook {
  /** The physical tables that it uses besides those of the statements. */
  default List<TableShard> parts() {
    return List.of();
  }

  /** The servers on which it only takes locks. */
  default Set<Server> lockedServers() {
    return Set.of();
  }

  /** The same write with a statement that does all of this hook's work itself, or null. */
  default @Nullable RoutedWrite foldedInto(RoutedWrite write) {
    return null;
  }

  /** If not, it is given none where another step sends the statements, and only runs after them. */
  default boolean usesConnections() {
    return true;
  }

  default Future<?> before(Connections connections) {
    return Future.succeededFuture();
  }

  /** Runs before any commit. If it fails, the statements are undone. */
  default Future<?> after(List<ShardWrite> sent, List<Ok> replies, Connections connections) {
    return Future.succeededFuture();
  }
}
