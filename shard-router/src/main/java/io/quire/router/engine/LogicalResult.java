package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Passes on the results of many physical tables as one result of the logical table. */
public final class LogicalResult implements RowSink {

  private final Scan scan;
  private final RowSink sink;
  private final byte[] database;
  private final Diagnostics diagnostics;
  private @Nullable List<byte[]> first;

  LogicalResult(Scan scan, Execution execution, RowSink sink) {
    this.scan = scan;
    this.sink = sink;
    this.diagnostics = execution.diagnostics();
    this.database =
        execution
            .catalog()
            .map()
            .home()
            .name()
            .getBytes(scan.select().tokens().dialect().charset());
  }

  /**
   * A result whose columns are described by the first reply, where that reply has the true types.
   */
  static Future<LogicalResult> open(
      Scan scan, Execution execution, Connections connections, RowSink sink) {
    return scan.table().isUnion() || scan.visibility() == Visibility.PER_STATEMENT
        ? described(scan, execution, connections, sink)
        : Future.succeededFuture(new LogicalResult(scan, execution, sink));
  }

  /** A result whose columns have been sent, by asking MySQL for none of its rows. */
  public static Future<LogicalResult> described(
      Scan scan, Execution execution, Connections connections, RowSink sink) {
    LogicalResult result = new LogicalResult(scan, execution, sink);
    TableShard first = scan.parts().get(0);
    Supplier<Future<Ok>> byFirstTable =
        () ->
            connections
                .to(first.server())
                .query(
                    scan.from(scan.selectList(), first, "", false).add(" LIMIT 0").build(), result);
    if (!scan.table().isUnion() || execution.isGathering()) {
      return byFirstTable.get().map(result);
    }
    // Only the stub has a union's widths. It is gone if uninstall has run beside this gateway.
    String stub =
        SqlBuilder.quoted(scan.table().name()) + " AS " + SqlBuilder.quoted(scan.select().alias());
    return connections
        .to(execution.home())
        .query(scan.selectList().add(" FROM " + stub + " LIMIT 0").build(), result)
        .recover(
            failure ->
                SqlError.is(failure, SqlError.NO_SUCH_TABLE)
                    ? byFirstTable.get()
                    : Future.failedFuture(failure))
        .map(result);
  }

  @Override
  public void columns(List<byte[]> definitions) {
    if (first != null && !haveEqualLabels(first, definitions)) {
      throw Errors.tableUnavailable(
          scan.table().name(),
          "its physical tables have different columns. The gateway notices that within seconds. Try again.");
    }
    if (first == null) {
      first = definitions;

      List<byte[]> logical = new ArrayList<>(definitions.size());
      for (byte[] each : definitions) {
        logical.add(ColumnDefinition.relocated(each, database, tableOf(each)));
      }
      sink.columns(logical);
    }
  }

  @Override
  public boolean takesBinaryRows() {
    return sink.takesBinaryRows();
  }

  @Override
  public void binaryRow(byte[] row) {
    sink.binaryRow(row);
  }

  @Override
  public void row(byte[] row) {
    sink.row(row);
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return sink.congestion();
  }

  /** Sends one of the read's statements. Plain columns raise no warnings, so none are asked for. */
  Future<Ok> send(Scan.Statement statement, Connections connections, RowSink reader) {
    Connection connection = connections.to(statement.server());
    if (scan.visibility() == Visibility.PER_STATEMENT) {
      return connections
          .queryTogether(statement.server(), statement.sql(), reader)
          .compose(ok -> diagnostics.noteWarnings(connection, ok, text -> text));
    }
    Future<Ok> reply = connection.query(statement.sql(), reader);
    boolean plain = !scan.isFiltered() && scan.selectsOnlyColumns();
    return plain ? reply : diagnostics.withWarnings(reply, connection, text -> text);
  }

  private byte[] tableOf(byte[] definition) {
    Charset charset = scan.select().tokens().dialect().charset();
    if (scan.joins().isEmpty()) {
      return scan.table().name().getBytes(charset);
    }
    String alias = new String(ColumnDefinition.alias(definition), charset);
    if (scan.joins().isDerived(alias)) {
      return scan.joins().originOf(definition, charset);
    }
    return scan.joins().members().stream()
        .filter(member -> member.reference().alias().equals(alias))
        .map(Joins.Member::table)
        .findFirst()
        .orElse(scan.table())
        .name()
        .getBytes(charset);
  }

  static boolean haveEqualLabels(List<byte[]> some, List<byte[]> others) {
    boolean equal = some.size() == others.size();
    for (int i = 0; equal && i < some.size(); i++) {
      byte[] one = ColumnDefinition.label(some.get(i));
      byte[] other = ColumnDefinition.label(others.get(i));
      equal = Arrays.equals(one, other) || folded(one).equals(folded(other));
    }
    return equal;
  }

  /** In lower case, as MySQL compares the names of columns. */
  private static String folded(byte[] label) {
    return new String(label, UTF_8).toLowerCase(Locale.ROOT);
  }

  /** The end of a read that took these statements. */
  static Ok end(List<Ok> statements) {
    return Ok.withWarnings(statements.stream().mapToInt(Ok::warnings).sum());
  }
}
