package io.quire.router.engine;

import io.vertx.core.Future;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/** One table's sorted rows that have all arrived. It looks at none before the merge asks for it. */
record HeldRun(Iterator<byte[]> rows) implements Merger.Source {
  @Override
  public byte @Nullable [] poll() {
    return rows.hasNext() ? rows.next() : null;
  }

  @Override
  public boolean isExhausted() {
    return !rows.hasNext();
  }

  @Override
  public Future<Void> more() {
    return Future.succeededFuture();
  }

  @Override
  public void discard() {}
}
