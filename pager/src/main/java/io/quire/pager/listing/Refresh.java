package io.quire.pager.listing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.micrometer.core.instrument.Timer;
import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.engine.Execution;
import io.quire.router.gather.Materialization;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.planner.Planner;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One refresh of a listing. A named lock on home keeps out every other, from before the sources are
 * read until the result is stored. It ends with its connection, so a killed gateway leaves none.
 */
final class Refresh {
  private static final Logger LOG = LoggerFactory.getLogger(Refresh.class);

  private final Listing listing;
  private final LiveCatalog live;
  private final Planner planner;
  private final Execution execution;

  /** It runs apart from these transactions, but ends when they are interrupted or abandoned. */
  Refresh(
      Listing listing,
      LiveCatalog live,
      Planner planner,
      Context context,
      SessionTransaction owner) {
    this.listing = listing;
    this.live = live;
    this.planner = planner;
    this.execution = OwnQueries.execution(context, live.current(), owner);
  }

  /** Waits for one that is under way, whose rows may be older than this request. */
  Future<Ok> now() {
    return locked(AdminConnection.LOCK_WAIT_SECONDS, state -> true);
  }

  /** Gives error 1205 at once if another is under way. */
  Future<Ok> onlyIf(Predicate<ListingRecords.State> due) {
    return locked(0, due);
  }

  private Future<Ok> locked(int waitSeconds, Predicate<ListingRecords.State> due) {
    return execution
        .transactions()
        .aside(
            execution.home(),
            execution.settings(),
            keeper -> {
              ListingRecords records = new ListingRecords(listing, keeper);
              keeper.retire();
              return lock(keeper, waitSeconds)
                  .compose(ignored -> records.read())
                  .compose(
                      state ->
                          due.test(state)
                              ? attempt(records, state)
                              : Future.succeededFuture(Ok.NOTHING))
                  .eventually(
                      () -> keeper.execute("DO " + Listing.lock(listing.name()).releaseSql()));
            });
  }

  private Future<Void> lock(Connection keeper, int waitSeconds) {
    return keeper
        .rows(("SELECT " + Listing.lock(listing.name()).acquireSql(waitSeconds)).getBytes(UTF_8))
        .compose(
            rows ->
                switch (Objects.toString(rows.get(0).textOrNull(0))) {
                  case "1" -> Future.succeededFuture();
                  case "0" ->
                      Future.failedFuture(
                          Errors.busy(
                              "Listing '" + listing.name() + "' is being refreshed already"));
                  default -> Future.failedFuture(Errors.interrupted());
                });
  }

  private Future<Ok> attempt(ListingRecords records, ListingRecords.State before) {
    long start = System.nanoTime();
    return records
        .begin()
        .compose(ignored -> ResultTable.clearWay(listing, records.home()))
        .compose(ignored -> compute(records))
        .andThen(result -> note(result.succeeded(), System.nanoTime() - start))
        .recover(
            failure -> {
              String reason = reason(failure);
              if (!reason.equals(before.error())) {
                LOG.warn("Listing {} was not refreshed: {}", listing.name(), reason);
              }
              return records.fail(reason).transform(ignored -> Future.failedFuture(failure));
            });
  }

  private Future<Ok> compute(ListingRecords records) {
    Tokens query = listing.boundedQuery(execution.catalog().facts());
    StoredOrder order =
        StoredOrder.of(OwnQueries.parse(listing.rule().query(), execution.catalog().facts()));
    Function<Connection, Future<Ok>> store =
        home ->
            new ResultTable(listing, order, home, execution)
                .store()
                .compose(
                    size ->
                        records
                            .succeed(size.rows(), size.bytes())
                            .map(new Ok(size.rows(), 0, 0, 0, "")));
    return OwnQueries.check(query, live)
        .compose(this::requireSources)
        .compose(
            ignored ->
                Materialization.run(
                    query,
                    planner,
                    // The catalog may have changed while the lock was awaited.
                    OwnQueries.execution(
                        execution.context(), live.current(), execution.transactions()),
                    store));
  }

  private Future<Void> requireSources(List<TableName> tables) {
    if (tables.stream()
        .anyMatch(table -> listing.rule().equals(execution.catalog().listing(table.name())))) {
      throw Errors.unsupported("a listing whose query names the listing itself");
    }
    return ListingReads.requireFilled(tables, execution);
  }

  private static String reason(Throwable failure) {
    if (failure instanceof SqlError error) {
      return "Error %s: %s%s"
          .formatted(error.code(), error.getMessage(), error.getMessage().endsWith(".") ? "" : ".");
    }
    LOG.error("A refresh failed inside the gateway", failure);
    return Errors.internal(failure).getMessage();
  }

  private void note(boolean succeeded, long nanos) {
    Timer.builder("quire.listings.refreshes")
        .description("Refreshes of stored listings by this gateway")
        .tags("listing", listing.name(), "outcome", succeeded ? "stored" : "failed")
        .register(execution.transactions().runtime().pools().shared().registry())
        .record(nanos, TimeUnit.NANOSECONDS);
  }
}
