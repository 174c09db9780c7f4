package io.quire.gateway.session;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.statement.Administration;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.router.config.ShardMap;
import io.quire.router.config.User;
import io.quire.router.engine.Execution;
import io.quire.router.engine.OwnStatement;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** SHOW GRANTS: what the map lets this user do. No server is asked, as its accounts are private. */
public record GrantsStatement() implements OwnStatement {
  private static final String READER = "SELECT, SHOW VIEW";
  private static final String WRITER =
      "SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, REFERENCES, INDEX, ALTER, CREATE TEMPORARY TABLES, LOCK TABLES, EXECUTE, CREATE VIEW, SHOW VIEW, CREATE ROUTINE, ALTER ROUTINE, EVENT, TRIGGER";

  @Override
  public @Nullable Future<Ok> run(
      Statement statement, User user, Execution execution, RowSink sink) {
    if (!(statement instanceof Administration.ShowGrants show)) {
      return null;
    }
    ShardMap map = execution.catalog().map();
    if (show.user() != null && !user.name().equals(show.user())) {
      throw Errors.otherDatabase("mysql", map.home().name());
    }
    String grantee = " TO " + SqlBuilder.quoted(user.name()) + "@`%`";
    String privileges = user.readOnly() || map.readOnly() ? READER : WRITER;
    sink.columns(List.of(ColumnDefinition.text("Grants for " + user.name() + "@%")));
    for (String grant :
        List.of(
            "USAGE ON *.*", privileges + " ON " + SqlBuilder.quoted(map.home().name()) + ".*")) {
      byte[] line = ("GRANT " + grant + grantee).getBytes(statement.text().dialect().charset());
      sink.row(new PayloadWriter().lengthEncodedBytes(line).build());
    }
    return Future.succeededFuture(Ok.NOTHING);
  }
}
