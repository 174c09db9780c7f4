package io.quire.router.txn;

import io.vertx.core.Context;
import io.vertx.core.Future;

/** This gateway's place in home's registry, from which the others remove it if it falls silent. */
public interface Registration {
  /** Its key in the registry. */
  long instance();

  /** Whether no other gateway can have taken it for gone, or have started without its knowing. */
  boolean isCurrent();

  /** Succeeds once home has shown that again. */
  Future<?> confirm(Context context);
}
