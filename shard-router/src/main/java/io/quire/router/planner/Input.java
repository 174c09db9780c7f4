package io.quire.router.planner;

import io.quire.protocol.sql.Fragment;
import io.quire.router.backend.Signature;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;

/**
 * Something that a plan depends on and only a server knows. Planning names it, and {@link
 * PlanInputFetcher} fetches it. Equal inputs are fetched once for a statement, so each kind is a
 * record.
 */
public interface Input<T> {
  Future<T> fetch(Execution execution);

  /** What home says of a statement's columns without running it, or MySQL's own error for it. */
  record Description(Fragment sql) implements Input<Signature> {
    @Override
    public Future<Signature> fetch(Execution execution) {
      return execution
          .transactions()
          .onHome(execution.settings(), home -> home.describe(sql.toBytes()));
    }
  }
}
