package io.quire.router.write;

import io.quire.protocol.wire.Ok;
import io.quire.router.engine.Diagnostics;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.Optional;
import java.util.function.Supplier;

/** A write that a hook may abandon, so that it is undone and can be made in another way. */
public final class Attempt {
  /** Reaches no client, since the innermost attempt takes it. */
  private static final class Abandoned extends RuntimeException {
    private static final long serialVersionUID = 1L;

    Abandoned() {
      super(null, null, false, false);
    }
  }

  private Attempt() {}

  /** Gives no reply if it was abandoned. Its warnings are then gone too. */
  public static Future<Optional<Ok>> of(WriteBatch batch, Supplier<Future<Ok>> write) {
    Runnable forgetWarnings = warningsFromHere(batch);
    return Steps.attempt(write)
        .map(Optional::of)
        .recover(
            failure -> {
              if (!(failure instanceof Abandoned)) {
                return Future.failedFuture(failure);
              }
              forgetWarnings.run();
              return Future.succeededFuture(Optional.empty());
            });
  }

  public static <T> Future<T> abandon() {
    return Future.failedFuture(new Abandoned());
  }

  /** Gives what drops the warnings that are raised after this call. */
  public static Runnable warningsFromHere(WriteBatch batch) {
    Diagnostics diagnostics = batch.execution().diagnostics();
    Diagnostics earlier = new Diagnostics();
    earlier.absorbWarnings(diagnostics);
    return () -> {
      diagnostics.forgetWarnings();
      diagnostics.absorbWarnings(earlier);
    };
  }
}
