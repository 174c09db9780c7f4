package io.quire.router.engine;

import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.config.User;
import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/** A statement that Quire adds to MySQL's, or answers in its place. */
public interface OwnStatement {
  /** Null if the tokens are not this statement. */
  @Nullable Future<Ok> run(Tokens tokens, User user, Execution execution, RowSink sink);
}
