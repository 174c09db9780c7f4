package io.quire.gateway.server;

import io.quire.router.error.Errors;
import io.quire.router.exec.Execution;
import io.quire.router.exec.OwnStatement;
import io.quire.router.map.User;
import io.quire.router.sql.Cursor;
import io.quire.router.sql.Tokens;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** RELOAD QUIRE MAP. It takes a reload that gives what the operator should hear. */
record ReloadStatement(Supplier<Future<List<String>>> reload) implements OwnStatement {
  @Override
  public @Nullable Future<Ok> run(Tokens tokens, User user, Execution execution, RowSink sink) {
    Cursor in = new Cursor(tokens, 0);
    if (!in.accept("RELOAD", "QUIRE", "MAP")) {
      return null;
    }
    in.expectEnd();
    if (user.readOnly()) {
      throw Errors.readOnlyUser(user.name());
    }
    return Future.fromCompletionStage(reload.get().toCompletionStage(), execution.context())
        .map(
            notices -> {
              notices.forEach(
                  text ->
                      execution
                          .diagnostics()
                          .noteWarning(
                              "Warning", "1105", text.getBytes(tokens.dialect().charset())));
              return Ok.withWarnings(notices.size());
            });
  }
}
