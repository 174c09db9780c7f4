package io.quire.router.write.unique;

import io.quire.protocol.wire.Ok;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.vertx.core.Future;
import java.util.Optional;

/** A way to send the client's own statement, where that can be shown to break no key. */
public interface Shortcut {
  /** Gives no reply if it does not apply. Nothing has then been written. */
  Future<Optional<Ok>> attempt(WriteBatch batch, WriteStep.Next next);
}
