package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Load;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.metadata.OwnNames;
import io.quire.router.planner.Planner;
import io.quire.router.planner.PushdownWrites;
import io.quire.router.schema.Column;
import io.quire.router.schema.Constants;
import io.quire.router.txn.Settings;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;

/**
 * LOAD DATA LOCAL. For a sharded table MySQL parses the file into a temporary table on a shard, and
 * its rows are then inserted like any others, as one statement that is all done or all undone.
 */
public final class LoadStatement {
  private static final String ROW_NUMBER = OwnNames.PREFIX + "_row";
  private static final int BATCH_BYTES = 1 << 20;
  private static final int MOST_BATCH_ROWS = 5_000;

  private final Load load;
  private final Planner planner;
  private final Execution execution;
  private long copied;
  private long lastRow;
  private int batchRows = 100;
  private long affected;
  private int warnings;

  public LoadStatement(Tokens tokens, Planner planner, Execution execution) {
    this.load = Load.parse(tokens);
    this.planner = planner;
    this.execution = execution;
  }

  public Future<Ok> run(RowSink client) {
    Catalog catalog = execution.catalog();
    Tokens tokens = load.tokens();
    List<TableName> others = new ArrayList<>(NameGuard.check(tokens, catalog));
    NameGuard.checkUse(Set.of(load.table().name().toUpperCase(Locale.ROOT)), true, catalog);
    others.remove(load.table());
    ListingGuard.refuseChange(load.table(), catalog);
    if (!catalog.isMapped(load.table().name())) {
      NameGuard.requireNoneSharded(
          others.stream().filter(table -> table.span().from() >= load.columns().to()).toList(),
          catalog,
          "LOAD DATA");
      HomeStatement statement = new HomeStatement(tokens, true);
      return statement.withConnection(execution, home -> statement.send(home, execution, client));
    }
    ShardedTable table = catalog.table(load.table().name());
    if (table.isUnion()) {
      throw Errors.readOnlyUnion(table.name());
    }
    if (tokens.any(
        i ->
            tokens.is(i, "SELECT")
                || (tokens.is(i, "TABLE") && i > load.table().span().from())
                || tokens.function(i).equals("LAST_INSERT_ID")
                || Words.NAMED_LOCKS.contains(tokens.function(i))
                || catalog.homeObjects().routines().contains(tokens.function(i)))) {
      throw Errors.unsupported(
          "subqueries, stored functions, named locks and LAST_INSERT_ID(value) in LOAD DATA into a sharded table");
    }
    UserVariables.requireTrackable(Statement.parse(tokens));
    TableShard first = table.parts().get(0);
    return execution
        .transactions()
        .aside(
            first.server(),
            execution.settings(),
            staging ->
                stage(table, staging, client)
                    .compose(ok -> copy(table, staging, ok))
                    .compose(
                        ok ->
                            execution
                                .resources()
                                .collect(Statement.parse(tokens), true, staging)
                                .map(ok))
                    .andThen(ignored -> staging.retire()));
  }

  /** Closing the connection afterwards drops the table. */
  private Future<Ok> stage(ShardedTable table, Connection staging, RowSink client) {
    Tokens tokens = load.tokens();
    // An id that the file leaves out stays NULL here, to be generated when the row is inserted.
    String nullableId =
        table.schema().columns().stream()
            .filter(Column::isAutoIncrement)
            .map(id -> ", " + SqlBuilder.quoted(id.name()) + " " + id.columnType() + " NULL")
            .collect(Collectors.joining());
    String create =
        "CREATE TEMPORARY TABLE %s (%s BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY%s) SELECT %s FROM %s LIMIT 0"
            .formatted(
                stagingName(table),
                ROW_NUMBER,
                nullableId,
                names(table.schema().columns()),
                table.parts().get(0).sql());
    SqlBuilder statement =
        new SqlBuilder(tokens)
            .addAllBefore(load.table().span().from())
            .add(stagingName(table) + " ")
            .add(load.format())
            .add(" ");
    if (load.columns().size() > 2) {
      statement.add(load.columns());
    } else {
      statement.add("(" + names(table.schema().visibleColumns()) + ")");
    }
    statement.add(" ").add(new Span(load.columns().to(), tokens.size()));
    return staging
        .assume(exact(table).with("autocommit", "1"))
        .compose(
            ignored -> staging.query(new SqlBuilder(tokens).add(create).build(), RowSink.DISCARD))
        .compose(
            ignored -> staging.assume(execution.settings().variables().with("autocommit", "1")))
        .compose(ignored -> staging.load(statement.build(), client))
        .compose(ok -> execution.diagnostics().noteWarnings(staging, ok, text -> text));
  }

  /**
   * For values that are MySQL's own already: no mode may refuse them, and no zone may make an hour
   * ambiguous. But a generated column may read a TIMESTAMP as local time, and then the client's
   * zone must stay.
   */
  private Variables exact(ShardedTable table) {
    String mode =
        "ALLOW_INVALID_DATES"
            + (execution.hasMode("NO_AUTO_VALUE_ON_ZERO") ? ",NO_AUTO_VALUE_ON_ZERO" : "");
    Variables exact =
        execution
            .settings()
            .variables()
            .with("sql_mode", mode)
            .with("character_set_results", Variables.NULL);
    return table.schema().columns().stream().anyMatch(Column::isGenerated)
        ? exact
        : exact.with("time_zone", "+00:00");
  }

  private Future<Ok> copy(ShardedTable table, Connection staging, Ok staged) {
    Variables exact = exact(table);
    Settings settings = execution.settings().with(exact);
    Promise<Void> done = Promise.promise();
    return staging
        .assume(exact.with("autocommit", "1"))
        .compose(
            ignored ->
                execution
                    .transactions()
                    .batches()
                    .atomically(
                        settings,
                        () -> {
                          copyRest(table, staging, settings, done);
                          return done.future();
                        }))
        .map(
            ignored -> {
              int all = warnings + staged.warnings();
              long deleted = load.replaces() ? affected - copied : 0;
              long skipped = load.replaces() ? 0 : copied - affected;
              return new Ok(
                  affected,
                  0,
                  0,
                  all,
                  "Records: "
                      + copied
                      + "  Deleted: "
                      + deleted
                      + "  Skipped: "
                      + skipped
                      + "  Warnings: "
                      + all);
            });
  }

  private void copyRest(
      ShardedTable table, Connection staging, Settings settings, Promise<Void> done) {
    List<Column> columns =
        table.schema().columns().stream().filter(column -> !column.isGenerated()).toList();
    String select =
        "SELECT %s, %s FROM %s WHERE %1$s > %s ORDER BY %1$s LIMIT %s"
            .formatted(
                ROW_NUMBER,
                columns.stream().map(Constants::selectSql).collect(Collectors.joining(", ")),
                stagingName(table),
                lastRow,
                batchRows);
    StringBuilder values = new StringBuilder();
    long before = copied;
    staging
        .query(
            new SqlBuilder(load.tokens()).add(select).build(),
            row -> take(new TextRow(row), columns, values))
        .compose(
            ignored ->
                values.isEmpty()
                    ? Future.succeededFuture()
                    : insert(table, columns, values, execution.with(settings)))
        .onComplete(
            ignored -> {
              batchRows = (int) Math.min(MOST_BATCH_ROWS, 2 * (copied - before));
              if (values.isEmpty()) {
                done.complete();
              } else {
                copyRest(table, staging, settings, done);
              }
            },
            done::fail);
  }

  /** Rows beyond a batch's size are left for the next. */
  private void take(TextRow row, List<Column> columns, StringBuilder values) {
    if (values.length() < BATCH_BYTES) {
      StringJoiner tuple = new StringJoiner(",", values.isEmpty() ? "(" : ",(", ")");
      for (int i = 0; i < columns.size(); i++) {
        tuple.add(Constants.of(columns.get(i), row.bytes(i + 1)));
      }
      values.append(tuple);
      lastRow = row.number(0);
      copied++;
    }
  }

  private Future<?> insert(
      ShardedTable table, List<Column> columns, CharSequence values, Execution batch) {
    // Without REPLACE, a local file's duplicates are skipped.
    String sql =
        (load.replaces() ? "REPLACE " : "INSERT IGNORE ")
            + SqlBuilder.quoted(table.name())
            + " ("
            + names(columns)
            + ") VALUES "
            + values;
    Tokens tokens =
        Lexer.lex(new SqlBuilder(load.tokens()).add(sql).build(), load.tokens().dialect());
    return new PushdownWrites(planner)
        .plan(tokens, table, batch)
        .compose(plan -> plan.run(batch, RowSink.DISCARD))
        .onSuccess(
            ok -> {
              affected += ok.affectedRows();
              warnings += ok.warnings();

              execution.diagnostics().absorb(batch.diagnostics());
            });
  }

  /** It has the logical name, which messages show and the SET clause may use. */
  private static String stagingName(ShardedTable table) {
    return SqlBuilder.quoted(table.parts().get(0).table().database().name())
        + "."
        + SqlBuilder.quoted(table.name());
  }

  private static String names(List<Column> columns) {
    return columns.stream()
        .map(column -> SqlBuilder.quoted(column.name()))
        .collect(Collectors.joining(", "));
  }
}
