package io.quire.router.write;

import io.quire.router.engine.Execution;
import io.vertx.core.Future;

/** How a write finds its physical tables. That may take home, which alone can compute a key. */
public interface Route {
  Future<RoutedWrite> resolve(Execution execution);
}
