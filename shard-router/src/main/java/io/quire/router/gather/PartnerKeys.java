package io.quire.router.gather;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Narrows a driving table to the keys of those partners that their filters leave few of. A small
 * batch asks only where that is likely and cheap, and larger ones ask every filtered partner.
 *
 * @param reads the tables that can be asked
 */
record PartnerKeys(Binder binder, Map<From.Table, TableRead> reads, DrivingRows.Batch batch) {
  private static final int MOST_KEYS_AT_FIRST = 100;
  private static final int MOST_KEYS = 10_000;
  private static final int MOST_KEY_BYTES = 1 << 20;

  /** Conditions that hold for all rows of a table that can affect the result. */
  Future<List<Fragment>> conditions(TableRead table, Execution execution) {
    return conditions(table, new HashSet<>(Set.of(table.reference())), execution);
  }

  private Future<List<Fragment>> conditions(
      TableRead table, Set<From.Table> asked, Execution execution) {
    List<Fragment> found = new ArrayList<>();
    DynamicFilters filters = new DynamicFilters(binder);
    QueryBlock block = binder.blockOf(table.reference());
    List<Source.Link> links = new ArrayList<>(filters.of(block, table.reference()));
    links.addAll(filters.fromExists(block, table.reference()));
    return Steps.inTurn(
            links,
            link -> {
              TableRead partner = reads.get(link.other().reference());
              return partner == null || !asked.add(partner.reference())
                  ? Future.succeededFuture()
                  : conditions(partner, asked, execution)
                      .compose(further -> keys(partner, link.other().column(), further, execution))
                      .onSuccess(
                          keys ->
                              keys.ifPresent(few -> found.add(table.among(link.column(), few))));
            })
        .map(found);
  }

  /** Empty if they are too many, or likely to be. */
  private Future<Optional<Set<String>>> keys(
      TableRead partner, Column column, List<Fragment> further, Execution execution) {
    From.Table reference = partner.reference();
    List<Fragment> filters = new ArrayList<>(further);
    binder.filters(binder.blockOf(reference), reference).forEach(each -> filters.add(each.sql()));
    if (further.isEmpty()
        && (batch.isSmall() ? !binder.isLookedUp(reference) : filters.isEmpty())) {
      return Future.succeededFuture(Optional.empty());
    }
    int most = batch.isSmall() ? MOST_KEYS_AT_FIRST : (int) Math.min(MOST_KEYS, batch.rows());
    Set<String> keys = new LinkedHashSet<>();
    long[] bytes = {0};
    RowSink reader =
        row -> {
          bytes[0] += row.length;
          if (bytes[0] <= MOST_KEY_BYTES) {
            keys.add(ValueCodec.constant(column, new TextRow(row).bytes(0)));
          }
        };
    return partner
        .run(partner.values(column, filters, Fragment.EMPTY, most + 1), execution, reader)
        .map(
            rows ->
                rows > most || bytes[0] > MOST_KEY_BYTES ? Optional.empty() : Optional.of(keys));
  }
}
