package io.quire.pager.listing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ListingErrors;
import io.quire.protocol.statement.Administration;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.router.config.ListingRule;
import io.quire.router.config.User;
import io.quire.router.engine.Execution;
import io.quire.router.engine.OwnStatement;
import io.quire.router.planner.Planner;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** REFRESH LISTING and SHOW QUIRE LISTINGS. */
public record ListingStatements(LiveCatalog live, Planner planner) implements OwnStatement {
  private static final int NULL_VALUE = 0xfb;
  private static final List<byte[]> COLUMNS =
      List.of(
          ColumnDefinition.text("Listing"),
          ColumnDefinition.text("State"),
          ColumnDefinition.count("Age_seconds"),
          ColumnDefinition.count("Rows"),
          ColumnDefinition.count("Bytes"),
          ColumnDefinition.count("Refresh_ms"),
          ColumnDefinition.text("Last_error"));

  @Override
  public @Nullable Future<Ok> run(
      Statement statement, User user, Execution execution, RowSink sink) {
    if (statement instanceof Administration.RefreshListing refresh) {
      return refresh(refresh.name(), user, execution);
    }
    return statement instanceof Administration.ShowQuireListings ? show(execution, sink) : null;
  }

  private Future<Ok> refresh(String name, User user, Execution execution) {
    if (execution.catalog().map().readOnly()) {
      throw Errors.readOnlyGateway();
    }
    if (user.readOnly()) {
      throw Errors.readOnlyUser(user.name());
    }
    ListingRule rule = execution.catalog().listing(name);
    if (rule == null) {
      throw ListingErrors.unknown(name);
    }
    if (execution.transactions().isUnderLockTables()) {
      throw Errors.unsupported("REFRESH LISTING under LOCK TABLES");
    }
    return new Refresh(
            new Listing(rule), live, planner, execution.context(), execution.transactions())
        .now();
  }

  private static Future<Ok> show(Execution execution, RowSink sink) {
    List<byte[]> rows = new ArrayList<>();
    return Steps.inTurn(
            execution.catalog().map().listings().values(),
            rule -> row(new Listing(rule), execution).onSuccess(rows::add))
        .map(
            ignored -> {
              sink.columns(COLUMNS);
              rows.forEach(sink::row);
              return Ok.NOTHING;
            });
  }

  private static Future<byte[]> row(Listing listing, Execution execution) {
    return ListingRecords.read(listing, execution)
        .compose(
            state ->
                ListingReads.isFilled(listing, execution)
                    .map(filled -> row(listing, state, filled)));
  }

  private static byte[] row(Listing listing, ListingRecords.State state, boolean filled) {
    boolean own = state.isOf(listing);
    ListingRecords.Result result = own && filled ? state.result() : null;
    PayloadWriter row = new PayloadWriter();
    add(row, listing.name());
    add(row, state.running() ? "refreshing" : filled ? "ready" : "unfilled");
    add(row, result == null ? null : Long.valueOf(Math.max(0, result.ageMillis() / 1000)));
    add(row, result == null ? null : Long.valueOf(result.rows()));
    add(row, result == null ? null : Long.valueOf(result.bytes()));
    add(row, own ? state.tookMillis() : null);
    add(row, own ? state.error() : "");
    return row.build();
  }

  private static void add(PayloadWriter row, @Nullable Object value) {
    if (value == null) {
      row.fixed(1, NULL_VALUE);
    } else {
      row.lengthEncodedBytes(value.toString().getBytes(UTF_8));
    }
  }
}
