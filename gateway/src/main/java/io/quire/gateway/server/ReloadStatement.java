package io.quire.gateway.server;

import io.quire.protocol.error.Errors;
import io.quire.protocol.statement.Administration;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.config.User;
import io.quire.router.engine.Execution;
import io.quire.router.engine.OwnStatement;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** RELOAD QUIRE MAP. It takes a reload that gives what the operator should hear. */
record ReloadStatement(Supplier<Future<List<String>>> reload) implements OwnStatement {
  @Override
  public @Nullable Future<Ok> run(
      Statement statement, User user, Execution execution, RowSink sink) {
    if (!(statement instanceof Administration.ReloadMap)) {
      return null;
    }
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
                              "Warning",
                              "1105",
                              text.getBytes(statement.text().dialect().charset())));
              return Ok.withWarnings(notices.size());
            });
  }
}
