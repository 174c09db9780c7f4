package io.quire.router.write;

import io.quire.protocol.wire.Ok;
import io.vertx.core.Future;
import java.util.Optional;

/** A way to send the client's own statement, where that can be shown to break no key. */
interface Shortcut {
  /** Gives no reply if it does not apply. Nothing has then been written. */
  Future<Optional<Ok>> attempt(WriteBatch batch, WriteStep.Next next);
}
