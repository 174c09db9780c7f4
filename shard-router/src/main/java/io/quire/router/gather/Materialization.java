package io.quire.router.gather;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ListingErrors;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ScanPermit;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.planner.ShardCapabilities;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * A query's result in a temporary table on home. MySQL picks the columns' types and stores the
 * values itself, so they are what CREATE TABLE ... SELECT would give on one server.
 */
public final class Materialization {
  public static final String TABLE = Staging.TABLE;

  /** An invisible column that rises in the order of the result. */
  public static final String ROW = TempTable.ROW;

  /** With these, storing would fail where the query alone only warns, or would change a date. */
  private static final Set<String> REFUSING_MODES =
      Set.of(
          "STRICT_TRANS_TABLES",
          "STRICT_ALL_TABLES",
          "TRADITIONAL",
          "NO_ZERO_DATE",
          "NO_ZERO_IN_DATE");

  /** Warnings that a stored value is not the computed one. */
  private static final Set<String> LOSSES = Set.of("1048", "1263", "1264", "1265", "1406");

  /** Warnings that GROUP_CONCAT has cut its result, or that a function gave NULL for a long one. */
  private static final Set<String> CUTS = Set.of("1260", "1301");

  /** Its warnings say nothing of a loss, and would crowd out those that do. */
  private static final String NOISY_MODE = "ERROR_FOR_DIVISION_BY_ZERO";

  private Materialization() {}

  /**
   * Runs the query apart from any client's transaction and settings.
   *
   * @param sequel gets the connection that has the table, in UTC and outside any transaction. The
   *     connection is closed afterwards.
   */
  public static Future<Ok> run(
      Tokens query, Planner planner, Execution owner, Function<Connection, Future<Ok>> sequel) {
    ShardCapabilities.require(Statement.parse(query));
    Execution execution = owner.with(owner.settings().with(storing(owner.settings().variables())));

    Span whole = query.all();
    Tokens insert =
        Lexer.lex(
            new SqlBuilder(query).add("INSERT INTO " + TABLE + " ").add(whole).build(),
            query.dialect());
    byte[] create =
        new SqlBuilder(query)
            .add(
                "CREATE TEMPORARY TABLE %s (%s BIGINT NOT NULL AUTO_INCREMENT INVISIBLE PRIMARY KEY) ENGINE=InnoDB SELECT * FROM ("
                    .formatted(TABLE, ROW))
            .add(whole)
            .add(") AS result LIMIT 0")
            .build();
    return PlanInputFetcher.run(
            planner,
            execution,
            context -> {
              if (query.facts().calls("AGAINST")) {
                throw Errors.unsupported("MATCH ... AGAINST in a stored result");
              }
              context.describe(query.sql());
              // Plain tables are gathered too, since INSERT ... SELECT would lock their rows.
              return new GatherPlanner(context).plan(insert, List.of(), Limit.NONE, "", true);
            })
        .compose(
            gather ->
                ScanPermit.run(
                    execution, RowSink.DISCARD, sink -> fill(gather, create, execution, sequel)));
  }

  private static Future<Ok> fill(
      Gather gather, byte[] create, Execution execution, Function<Connection, Future<Ok>> sequel) {
    return gather.run(
        execution,
        tempSession -> {
          tempSession.connection().retire();
          return tempSession.asClient(home -> home.query(create, RowSink.DISCARD));
        },
        RowSink.DISCARD,
        (tempSession, ok) -> {
          requireNoLoss(execution.diagnostics());
          return tempSession
              .own("COMMIT", RowSink.DISCARD)
              .compose(ignored -> sequel.apply(tempSession.connection()));
        });
  }

  private static void requireNoLoss(Diagnostics diagnostics) {
    List<byte[]> warnings = diagnostics.rows();
    for (byte[] payload : warnings) {
      TextRow warning = new TextRow(payload);
      if (warning.text(0).equals("Warning") && LOSSES.contains(warning.text(1))) {
        throw ListingErrors.valueChanged(warning.text(2));
      }
      if (CUTS.contains(warning.text(1))) {
        throw ListingErrors.valueCut(warning.text(2));
      }
    }
    if (warnings.size() >= Diagnostics.MOST_KEPT) {
      throw ListingErrors.tooManyWarnings(new TextRow(warnings.get(0)).text(2));
    }
  }

  private static Variables storing(Variables usual) {
    return usual
        .with("sql_notes", "0")
        .with("max_error_count", Integer.toString(Diagnostics.MOST_KEPT))
        .with(
            "sql_mode",
            Stream.of(requireNonNull(usual.get("sql_mode")).split(","))
                .filter(mode -> !REFUSING_MODES.contains(mode) && !mode.equals(NOISY_MODE))
                .collect(joining(",")));
  }
}
