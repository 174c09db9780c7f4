package io.quire.pager.listing;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.ListingErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Explain;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.router.config.ListingRule;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Lets statements at a listing only when it is filled, and turns its pages into look-ups. */
public final class ListingReads {
  /** A small listing is filled this soon after a start, and is worth waiting for. */
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(5);

  private static final int PAUSE_MILLIS = 100;

  private ListingReads() {}

  /** Fails unless each listing among these tables holds a result of the query that the map has. */
  public static Future<Void> requireFilled(List<TableName> tables, Execution execution) {
    long deadline = System.nanoTime() + PATIENCE_NANOS;
    return Steps.inTurn(
        tables.stream()
            .map(table -> execution.catalog().listing(table.name()))
            .filter(Objects::nonNull)
            .distinct()
            .toList(),
        rule -> requireFilled(new Listing(rule), execution, deadline));
  }

  /** The statement to run in this one's place, whose listings are filled. */
  public static Future<Tokens> rewrite(Statement statement, Execution execution) {
    Tokens tokens = statement.text();
    Tokens rewritten = positioned(statement, execution);
    if (rewritten == null) {
      return Future.succeededFuture(tokens);
    }
    // A mistake in an ORDER BY that has been taken out must still get its error.
    return statement.verb() == Verb.SELECT && tokens.facts().hasOrderBy()
        ? execution
            .transactions()
            .onHome(execution.settings(), home -> home.validate(tokens.sql()))
            .map(rewritten)
        : Future.succeededFuture(rewritten);
  }

  /** Asks the table itself, and neither starts the client's snapshot nor depends on it. */
  static Future<Boolean> isFilled(Listing listing, Execution execution) {
    Execution asking = execution.transactions().hasLockedTables() ? execution.apart() : execution;
    String charset = requireNonNull(asking.settings().variables().get("character_set_client"));
    byte[] sql =
        ("SELECT " + listing.position() + " FROM " + listing.tableSql())
            .getBytes(Dialect.of(charset, "", 0).charset());
    return asking
        .transactions()
        .onHome(asking.settings(), home -> home.validate(sql))
        .map(true)
        .recover(
            failure ->
                SqlError.is(failure, SqlError.NO_SUCH_TABLE, SqlError.UNKNOWN_COLUMN)
                    ? Future.succeededFuture(false)
                    : Future.failedFuture(failure));
  }

  private static Future<?> requireFilled(Listing listing, Execution execution, long deadline) {
    return isFilled(listing, execution)
        .compose(
            filled ->
                filled ? Future.succeededFuture() : awaitOrExplain(listing, execution, deadline));
  }

  private static Future<Void> awaitOrExplain(Listing listing, Execution execution, long deadline) {
    return ListingRecords.read(listing, execution)
        .compose(
            state -> {
              boolean refreshes = !execution.catalog().map().readOnly();
              boolean coming = state.running() || (refreshes && !state.isOf(listing));
              if (coming && System.nanoTime() - deadline < 0) {
                return Pause.of(PAUSE_MILLIS, execution)
                    .compose(ignored -> requireFilled(listing, execution, deadline))
                    .mapEmpty();
              }
              // A refresh may have ended between the two looks.
              return isFilled(listing, execution)
                  .compose(
                      filled ->
                          filled
                              ? Future.succeededFuture()
                              : Future.failedFuture(
                                  ListingErrors.unfilled(
                                      listing.name(), reason(listing, state, refreshes))));
            });
  }

  private static String reason(Listing listing, ListingRecords.State state, boolean refreshes) {
    if (state.running()) {
      return "It is being refreshed. Try again.";
    }
    String remedy =
        "Send REFRESH LISTING "
            + listing.tableSql()
            + (refreshes ? "." : " to a gateway that is not read-only.");
    return state.isOf(listing) && !state.error().isEmpty()
        ? "The last refresh failed: " + state.error() + " " + remedy
        : remedy;
  }

  private static @Nullable Tokens positioned(Statement statement, Execution execution) {
    Tokens tokens = statement.text();
    Span query = statement instanceof Explain explain ? explain.explained() : tokens.all();
    QueryBlock block =
        tokens.facts().queryStarts().size() == 1 ? tokens.queries().blockAt(query) : null;
    if (block == null) {
      return null;
    }
    List<From.Table> tables = block.from().tables();
    TableName name = tables.size() == 1 ? tables.get(0).name() : null;
    ListingRule rule = name == null ? null : execution.catalog().listing(name.name());
    return rule == null
        ? null
        : new PositionedQuery(
                block,
                new Listing(rule),
                execution.catalog().facts(),
                !execution.transactions().hasLockedTables())
            .rewritten();
  }
}
