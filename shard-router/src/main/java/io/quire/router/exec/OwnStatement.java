package io.quire.router.exec;

import io.quire.router.map.User;
import io.quire.router.sql.Tokens;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/** A statement that Quire adds to MySQL's, or answers in its place. */
public interface OwnStatement {
  /** Null if the tokens are not this statement. */
  @Nullable Future<Ok> run(Tokens tokens, User user, Execution execution, RowSink sink);
}
