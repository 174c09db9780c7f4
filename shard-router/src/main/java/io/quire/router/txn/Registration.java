package io.quire.router.txn;

import io.vertx.core.Context;
import io.vertx.core.Future;

/** This gateway's place in home's registry, from which the others remove it if it falls silent. */
public interface Registration {
  /** Its key in the registry. */
  long instance();

  /** Whether no other gateway can have started without its knowing. Only home can show that. */
  boolean isHeld();

  /** Whether the others cannot have taken it for gone, which any one server can show. */
  boolean isListed();

  /** Succeeds once home has shown both again. */
  Future<?> confirm(Context context);
}
