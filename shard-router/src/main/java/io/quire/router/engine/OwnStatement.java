package io.quire.router.engine;

import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.config.User;
import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/** A statement that Quire adds to MySQL's, or answers in its place. */
public interface OwnStatement {
  /** Null if the statement is of another kind. */
  @Nullable Future<Ok> run(Statement statement, User user, Execution execution, RowSink sink);
}
