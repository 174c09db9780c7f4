package io.quire.router.engine;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.MappedColumns;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.Map;

/**
 * A query of any form whose tables all lie on one server, which is sent all of it.
 *
 * @param leading its first sharded table, by which it is judged under the cap on scans
 * @param logicalNames by {@code database.table}, the names that the client knows
 */
public record SingleServer(Scan leading, Fragment sql, Map<String, String> logicalNames)
    implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    execution.admit(leading);
    RowSink renaming =
        new MappedColumns(
            given -> given.stream().map(each -> logical(each, execution)).toList(), sink);
    return execution.readOne(
        leading.parts().get(0).server(),
        leading.visibility(),
        connection ->
            connection
                .query(sql.toBytes(), renaming)
                .compose(ok -> execution.diagnostics().noteWarnings(connection, ok, text -> text)));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(
        ExplainNode.of("SingleServer " + leading.table().name(), leading, part -> sql.toBytes()));
  }

  private byte[] logical(byte[] definition, Execution execution) {
    Charset charset = leading.select().tokens().dialect().charset();
    String table = new String(ColumnDefinition.table(definition), charset);
    String physical = new String(ColumnDefinition.database(definition), charset) + "." + table;
    return ColumnDefinition.relocated(
        definition,
        execution.catalog().map().home().name().getBytes(charset),
        logicalNames.getOrDefault(physical, table).getBytes(charset));
  }
}
