package io.quire.router.gather;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Narrows a driving table to the keys of those partners that their filters leave few of. A small
 * batch asks only where that is likely and cheap, and larger ones ask every filtered partner,
 * unless that would lock its rows.
 *
 * @param reads the tables that can be asked
 */
record PartnerKeys(Binder binder, Map<From.Table, TableRead> reads, DrivingRows.Batch batch) {
  private static final int MOST_KEYS_AT_FIRST = 100;

  /** The keys that a query of a partner gave, in at most so many rows. */
  record Answer(GatherInput partner, Source query, KeySet keys, int most) {}

  /**
   * Conditions that hold for all rows of a table that can affect the result.
   *
   * @param used is told each answer on which they rest
   */
  Future<List<Fragment>> conditions(TableRead table, Execution execution, Consumer<Answer> used) {
    return conditions(table, new HashSet<>(Set.of(table.reference())), execution, used);
  }

  /** For a batch that locks, false if no partner of this table is asked. */
  boolean mayAsk(TableRead table) {
    return reads.keySet().stream()
        .anyMatch(each -> !each.equals(table.reference()) && binder.isLookedUp(each));
  }

  private Future<List<Fragment>> conditions(
      TableRead table, Set<From.Table> asked, Execution execution, Consumer<Answer> used) {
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
                  : conditions(partner, asked, execution, used)
                      .compose(
                          further -> keys(partner, link.other().column(), further, execution, used))
                      .onSuccess(
                          keys ->
                              keys.ifPresent(few -> found.add(table.among(link.column(), few))));
            })
        .map(found);
  }

  /** Empty if they are too many, or likely to be. */
  private Future<Optional<List<String>>> keys(
      TableRead partner,
      Column column,
      List<Fragment> further,
      Execution execution,
      Consumer<Answer> used) {
    From.Table reference = partner.reference();
    List<Fragment> filters = new ArrayList<>(further);
    binder.filters(binder.blockOf(reference), reference).forEach(each -> filters.add(each.sql()));
    if (further.isEmpty()
        && ((batch.isSmall() || batch.locks())
            ? !binder.isLookedUp(reference)
            : filters.isEmpty())) {
      return Future.succeededFuture(Optional.empty());
    }
    int most =
        batch.isSmall() ? MOST_KEYS_AT_FIRST : (int) Math.min(KeySet.MOST_KEYS, batch.rows());
    KeySet keys = new KeySet(column, 0);
    Source query = partner.values(column, filters, Fragment.EMPTY, most + 1);
    return partner
        .run(query, execution, keys::add)
        .map(
            rows -> {
              Optional<List<String>> few = rows > most ? Optional.empty() : keys.constants();
              few.ifPresent(ignored -> used.accept(new Answer(partner.input(), query, keys, most)));
              return few;
            });
  }
}
