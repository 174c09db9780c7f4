package io.quire.pager.listing;

import static io.quire.router.metadata.MetadataTable.LISTINGS;

import io.quire.protocol.error.ListingErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What home notes of each listing's refreshes. Its table is a stored format. It decides when to
 * refresh and what to report, and never what a reader sees. All times are home's.
 */
record ListingRecords(Listing listing, Connection home) {
  private static final int LONGEST_ERROR = 1000;
  private static final String MILLIS_SINCE =
      "TIMESTAMPDIFF(MICROSECOND, %s, UTC_TIMESTAMP(3)) DIV 1000";
  private static final String TOOK = "attempt_millis = " + MILLIS_SINCE.formatted("attempted_at");

  /** The last result that was stored. Its age counts from when its refresh began. */
  record Result(long rows, long bytes, long ageMillis) {}

  /**
   * A listing's record.
   *
   * @param digest of the query that was last tried; empty if there is no record
   * @param tookMillis by the last attempt; null if that has not ended
   * @param idleMillis since it ended, or else began
   */
  record State(
      boolean running,
      String digest,
      @Nullable Result result,
      @Nullable Long tookMillis,
      long idleMillis,
      String failure) {
    boolean isOf(Listing listing) {
      return digest.equals(listing.digest());
    }

    /** Why the last attempt that is over gave no result, or empty if it gave one. */
    String error() {
      return tookMillis == null && !running && !digest.isEmpty()
          ? "It was cut off, as by the end of its gateway or its client."
          : failure;
    }
  }

  /** Outside the transaction of any client. */
  static Future<State> read(Listing listing, Execution execution) {
    Execution own =
        OwnQueries.execution(execution.context(), execution.catalog(), execution.transactions());
    return own.transactions()
        .onHome(own.settings(), home -> new ListingRecords(listing, home).read());
  }

  Future<State> read() {
    // A refresh that starts or ends while the record is read shows in one of the two.
    Future<Boolean> before = isLocked();
    Future<List<TextRow>> rows =
        home.ask(
                "SELECT format_version, query_digest, row_count, value_bytes, %s, attempt_millis, %s, last_error FROM %s%s"
                    .formatted(
                        MILLIS_SINCE.formatted("refreshed_at"),
                        MILLIS_SINCE.formatted("attempted_at"),
                        LISTINGS,
                        LISTINGS.where(listing.name())))
            .recover(
                failure ->
                    SqlError.is(failure, SqlError.NO_SUCH_TABLE)
                        ? Future.succeededFuture(List.of())
                        : Future.failedFuture(failure));
    Future<Boolean> after = isLocked();
    return Future.join(before, rows, after)
        .map(ignored -> state(before.result() || after.result(), rows.result()));
  }

  /** Notes that a refresh begins. What was known of another query's result goes. */
  Future<Ok> begin() {
    String digest = "'" + listing.digest() + "'";
    String sql =
        """
        INSERT INTO %s (listing_name, format_version, query_digest, attempted_at, last_error)
        VALUES (%s, %s, %s, UTC_TIMESTAMP(3), '') ON DUPLICATE KEY UPDATE
        refreshed_at = IF(query_digest = %4$s, refreshed_at, NULL),
        last_error = IF(query_digest = %4$s, last_error, ''),
        query_digest = %4$s, attempted_at = UTC_TIMESTAMP(3), attempt_millis = NULL"""
            .formatted(LISTINGS, SqlBuilder.literal(listing.name()), LISTINGS.format(), digest);
    return home.execute(sql)
        .recover(
            failure ->
                SqlError.is(failure, SqlError.NO_SUCH_TABLE)
                    ? home.execute(LISTINGS.createSql()).compose(ignored -> home.execute(sql))
                    : Future.failedFuture(failure));
  }

  Future<Ok> succeed(long rows, long bytes) {
    return end(
        "refreshed_at = attempted_at, row_count = %s, value_bytes = %s, last_error = ''"
            .formatted(rows, bytes));
  }

  Future<Ok> fail(String reason) {
    return end("last_error = LEFT(%s, %s)".formatted(SqlBuilder.literal(reason), LONGEST_ERROR));
  }

  private Future<Ok> end(String assignments) {
    return home.execute(
        "UPDATE "
            + LISTINGS
            + " SET "
            + TOOK
            + ", "
            + assignments
            + LISTINGS.where(listing.name()));
  }

  private Future<Boolean> isLocked() {
    return home.ask("SELECT " + Listing.lock(listing.name()).isHeldByOtherSql())
        .map(rows -> rows.get(0).number(0) == 1);
  }

  private State state(boolean running, List<TextRow> rows) {
    if (rows.isEmpty()) {
      return new State(running, "", null, null, 0, "");
    }
    TextRow row = rows.get(0);
    if (row.number(0) != LISTINGS.format()) {
      throw ListingErrors.laterFormat(listing.name(), row.number(0));
    }
    Long took = row.bytes(5) == null ? null : Long.valueOf(row.number(5));
    return new State(
        running,
        row.text(1),
        row.bytes(4) == null ? null : new Result(row.number(2), row.number(3), row.number(4)),
        took,
        row.number(6) - Objects.requireNonNullElse(took, 0L),
        row.text(7));
  }
}
