package io.quire.router.write;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Load;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.statement.LoadDataStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.planner.Planner;
import io.quire.router.schema.Column;
import io.quire.router.txn.Settings;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;

/**
 * LOAD DATA LOCAL into a sharded or broadcast table. MySQL parses the file into a temporary table
 * on a shard, and its rows are then inserted like any others, all of them or none.
 */
public final class LoadData {
  private final LoadDataStatement statement;
  private final Load load;
  private final ShardedTable table;
  private final Planner planner;
  private final Execution execution;

  public LoadData(
      LoadDataStatement statement, ShardedTable table, Planner planner, Execution execution) {
    this.statement = statement;
    this.load = statement.body();
    this.table = table;
    this.planner = planner;
    this.execution = execution;
  }

  /** Takes the sink through which the client sends its file. */
  public Future<Ok> run(RowSink client) {
    // The temporary table would put a default in the place of a NULL before the trigger sees it.
    table
        .triggers()
        .requireNotSet(
            Set.of(Ddl.Trigger.Event.INSERT),
            table.schema().columns().stream()
                .filter(column -> !column.nullable())
                .map(Column::name)
                .toList(),
            "the NOT NULL columns of a LOAD DATA");
    return execution
        .transactions()
        .aside(
            table.parts().get(0).server(),
            execution.settings(),
            connection -> {
              // Closing it afterwards drops the table, and frees the disk that the file took.
              connection.retire();
              TableCopy copy = new TableCopy(table, connection, execution);
              return copy.createForLoad()
                  .compose(ignored -> copy.asClient())
                  .compose(ignored -> connection.load(loadSql(copy), client))
                  .compose(ok -> execution.diagnostics().noteWarnings(connection, ok, text -> text))
                  .compose(staged -> insertRows(copy, staged))
                  .compose(
                      ok ->
                          copy.asClient()
                              .compose(same -> execution.resources().collect(statement, true, same))
                              .map(ok));
            });
  }

  private byte[] loadSql(TableCopy copy) {
    SqlBuilder sql =
        new SqlBuilder(load.tokens())
            .addAllBefore(load.table().span().from())
            .add(copy.sql() + " ")
            .add(load.format());
    if (load.columns().isEmpty()) {
      sql.add(" (" + RowCopier.names(table.schema().visibleColumns()) + ") ");
    } else {
      sql.add(" (").add(load.columns()).add(") ");
    }
    return sql.add(load.set().span()).build();
  }

  private Future<Ok> insertRows(TableCopy copy, Ok staged) {
    List<Column> columns = TableCopy.storedColumns(table);
    Variables session = insertingSession();
    Settings settings = execution.settings().with(session);
    Dialect dialect =
        Dialect.of(
            "utf8mb4",
            requireNonNull(session.get("sql_mode")),
            load.tokens().dialect().serverVersion());
    WriteTotals totals = new WriteTotals(!load.replaces()).addWarnings(staged.warnings());
    // Without REPLACE, a local file's duplicates are skipped.
    String head =
        (load.replaces() ? "REPLACE " : "INSERT IGNORE ") + SqlBuilder.quoted(table.name());
    RowCopier.Destination insert =
        rows ->
            insert((head + RowCopier.valuesSql(columns, rows)).getBytes(UTF_8), dialect, settings)
                .onSuccess(ok -> totals.addInsert(ok, rows.size(), false));
    return execution
        .transactions()
        .batches()
        .atomically(settings, () -> copy.read(columns, insert))
        .map(ignored -> totals.ofLoad(load.replaces()));
  }

  /** The copy has no generated columns, whose warnings are therefore new. */
  private Future<Ok> insert(byte[] sql, Dialect dialect, Settings settings) {
    boolean computes = table.schema().columns().stream().anyMatch(Column::isGenerated);
    Execution part = computes ? execution : execution.with(execution.settings());
    return new BatchWriter(planner.writes(), planner, part, settings)
        .write(table.name(), sql, dialect)
        .map(
            ok ->
                computes
                    ? ok
                    : new RepeatedWarnings(table)
                        .keepOthers(ok, part.diagnostics(), execution.diagnostics()));
  }

  /**
   * An id of 0 in the file means what it does to the client. And a generated column or a trigger
   * may read local time, so that the client's zone must stay.
   */
  private Variables insertingSession() {
    Variables clients = execution.settings().variables();
    Variables exact = RowCopier.exact(clients);
    if (!execution.hasMode("NO_AUTO_VALUE_ON_ZERO")) {
      exact = exact.with("sql_mode", "ALLOW_INVALID_DATES");
    }
    return table.schema().columns().stream().anyMatch(Column::isGenerated)
            || !table.triggers().all().isEmpty()
        ? exact.with("time_zone", requireNonNull(clients.get("time_zone")))
        : exact;
  }
}
