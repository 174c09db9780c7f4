package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.TextRow;
import io.quire.router.planner.Relation;
import io.quire.router.planner.ShardCapabilities;
import io.quire.router.schema.Column;
import io.quire.router.txn.Visibility;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A limited block whose first rows come from the first rows of one table, which drives it. However
 * the other tables drop or repeat those, a page that some of them fill is the page that all would.
 *
 * @param order the driving table's ORDER BY clause, which may be empty
 * @param limit the rows that the block must give
 * @param counted whether the statement gives their number, and not a row for each
 */
record JoinPage(QueryBlock block, From.Table driver, Fragment order, Limit limit, boolean counted) {
  /** From this offset on, skipping rows is worth a test for orphans. */
  private static final int DEEP = 1_000;

  private static final int MOST_SPARE_ROWS = 100;

  /** Null unless the statement is such a block, or its result shows how many rows one has. */
  static @Nullable JoinPage of(Binder binder) {
    Tokens tokens = binder.tokens();
    QueryBlock root = tokens.queries().onlyOuterBlock(tokens.all());
    // The statement may be run more than once.
    if (root == null
        || !tokens.all().after(root.span()).isEmpty()
        || root.has(QueryBlock.Clause.INTO)
        || binder.isStateful()
        || tokens.facts().calculatesFoundRows()
        || tokens.facts().hasCall(Call::isVolatile)
        || ShardCapabilities.firstHomeOnly(tokens, binder.catalog()).isPresent()) {
      return null;
    }
    if (root.hasOnly(QueryBlock.Clause.LIMIT) && root.items().size() == 1) {
      QueryBlock tested = root.items().get(0).expression().unbracketed().existing();
      return tested != null && BlockSources.onlyShowsExistence(binder, tested)
          ? of(binder, tested, new Limit(0, 1), true)
          : null;
    }
    QueryBlock inner = wrapped(binder, root);
    QueryBlock block = inner == null ? root : inner;
    Limit limit = block.limit();
    return limit == null || limit.count() == 0
        ? null
        : of(binder, block, limit, inner != null && root.items().get(0).countsRows());
  }

  /**
   * The derived table whose rows a block only counts, or gives one for one. Null if it does more.
   */
  private static @Nullable QueryBlock wrapped(Binder binder, QueryBlock root) {
    List<From.Table> tables = root.from().tables();
    return tables.size() == 1
            && root.hasOnly(QueryBlock.Clause.FROM, QueryBlock.Clause.ORDER)
            && !binder.isEntangled(root)
            && (root.items().stream().allMatch(SelectItem::countsRows)
                || BlockSources.isRowByRow(binder, root))
        ? binder.tokens().queries().blockAt(tables.get(0).body())
        : null;
  }

  private static @Nullable JoinPage of(
      Binder binder, QueryBlock block, Limit limit, boolean counted) {
    if (!block.from().flat()
        || block.rollsUp()
        || block.expressions().hasWindowFunction()
        || binder.isEntangled(block)
        || (block.from().tables().size() == 1 && binder.inside(block).isEmpty())) {
      return null;
    }
    List<Binder.@Nullable Field> sorted = new ArrayList<>();
    if (!block.isUnderExists()) {
      block
          .orderBy()
          .terms()
          .forEach(term -> sorted.add(field(binder, block, term.expression(), true)));
    }
    Binder.Field first = sorted.isEmpty() ? null : sorted.get(0);
    From.Table driver =
        sorted.isEmpty() ? anyDriver(binder, block) : first == null ? null : first.reference();
    if (driver == null || !canDrive(binder, block, driver)) {
      return null;
    }
    List<Column> own = new ArrayList<>();
    for (Binder.Field field : sorted) {
      if (field == null || !field.reference().equals(driver)) {
        break;
      }
      own.add(field.column());
    }
    Relation relation = requireNonNull(binder.relation(driver));
    // Other tables may sort only the rows that come from one of its own.
    if (own.size() < sorted.size() && !relation.schema().isUnique(own)) {
      return null;
    }
    Fragment order =
        new Terms(binder, block)
            .orderBy(block.orderBy().terms().subList(0, own.size()), relation.sharded() != null);
    return order == null ? null : new JoinPage(block, driver, order, limit, counted);
  }

  /**
   * Where any rows will do. A table that no index could find as a partner had better drive, and a
   * sharded one is likely to have few partners for each of its rows.
   */
  private static From.@Nullable Table anyDriver(Binder binder, QueryBlock block) {
    return block.from().tables().stream()
        .filter(table -> canDrive(binder, block, table))
        .min(
            Comparator.comparing((From.Table table) -> !isScannedAsPartner(binder, block, table))
                .thenComparing(table -> requireNonNull(binder.relation(table)).sharded() == null)
                .thenComparing(table -> binder.filters(block, table).isEmpty()))
        .orElse(null);
  }

  private static boolean isScannedAsPartner(Binder binder, QueryBlock block, From.Table table) {
    List<Source.Link> links = new DynamicFilters(binder).of(block, table);
    return !links.isEmpty()
        && links.stream().noneMatch(link -> binder.mayBeIndexed(table, link.column()));
  }

  private static boolean canDrive(Binder binder, QueryBlock block, From.Table table) {
    Relation relation = binder.relation(table);
    if (relation == null
        || relation.isUnion()
        || table.outer()
        // It may be a view, whose values a temporary table could round.
        || (relation.sharded() == null && relation.schema().primaryKey().isEmpty())
        || new DynamicFilters(binder)
            .of(block, table).stream().anyMatch(link -> isReduced(binder, block, link))) {
      return false;
    }
    if (!block.has(QueryBlock.Clause.GROUP)) {
      return binder.aggregates(block).isEmpty();
    }
    // Each group must come from one of its rows.
    List<Column> grouped = new ArrayList<>();
    for (Expression term : block.groupBy()) {
      Binder.Field field = field(binder, block, term, false);
      if (field != null && field.reference().equals(table)) {
        grouped.add(field.column());
      }
    }
    return relation.schema().isUnique(grouped);
  }

  /** Whether the other side is a page or an aggregate, whose few keys are the better start. */
  private static boolean isReduced(Binder binder, QueryBlock block, Source.Link link) {
    QueryBlock other = binder.blockOf(link.other().reference());
    return !other.equals(block) && (other.limit() != null || !binder.aggregates(other).isEmpty());
  }

  private static Binder.@Nullable Field field(
      Binder binder, QueryBlock block, Expression written, boolean aliasFirst) {
    Terms.Term term = new Terms(binder, block).term(written, aliasFirst);
    return term == null ? null : term.field();
  }

  /** What to try first. Null if gathering all that the filters leave is as good. */
  DrivingRows.@Nullable Batch firstBatch(Binder binder, Rewrite rewrite, Visibility visibility) {
    boolean locks = visibility == Visibility.LOCKED || visibility == Visibility.PARTLY_LOCKED;
    long most = binder.catalog().map().limits().gatherRows() / 2;
    boolean sharded = requireNonNull(binder.relation(driver)).sharded() != null;
    if (limit.count() > most || new BlockSources(binder, rewrite, block).isPossible()) {
      return null;
    }
    List<KeptRows.Reference> references =
        limit.offset() > 0 && visibility.allowsRounds() && BlockSources.isRowByRow(binder, block)
            ? KeptRows.references(binder, block, driver)
            : null;
    if (references != null
        && (references.isEmpty() || (limit.offset() >= DEEP && !binder.isLookedUp(driver)))) {
      return new DrivingRows.Batch(limit.count(), true, false);
    }
    if (limit.end() > most
        || (sharded && TableSources.leadingOrder(binder, block, driver) != null)) {
      return null;
    }
    boolean drops =
        block.has(QueryBlock.Clause.HAVING)
            || block.from().tables().stream()
                .filter(table -> !table.outer())
                .flatMap(table -> table.conjuncts().stream())
                .anyMatch(
                    each ->
                        each.equatedColumns().isEmpty() && !binder.isAbout(block, driver, each));
    long spare = drops && !locks ? Math.min(MOST_SPARE_ROWS, 3 * limit.end() + 4) : 0;
    return new DrivingRows.Batch(Math.min(most, limit.end() + spare), false, locks);
  }

  /** Whether a row of the statement's result shows, with those before it, that the page is full. */
  boolean isFilledBy(byte[] row, long number) {
    return (counted ? new TextRow(row).number(0) : number) == limit.count();
  }

  /** The driving table's source. Rows that tie, or have no order, keep its order on every page. */
  Source source(Binder binder, Rewrite rewrite, DrivingRows.Batch batch) {
    if (batch.skipsOffset()) {
      rewrite.replace(block.clause(QueryBlock.Clause.LIMIT), " LIMIT " + limit.count() + " ");
    }
    keepOrder(rewrite);
    return new TableSources(binder, rewrite)
        .page(block, driver, order, batch.skipsOffset() ? limit : new Limit(0, batch.rows()));
  }

  private void keepOrder(Rewrite rewrite) {
    String row = SqlBuilder.quoted(driver.alias()) + "." + TempTable.ROW + " ";
    if (block.isUnderExists()) {
      return;
    }
    if (block.has(QueryBlock.Clause.ORDER)) {
      rewrite.replace(block.orderBy().span().end(), ", " + row);
    } else {
      rewrite.replace(
          block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WINDOW).end(), " ORDER BY " + row);
    }
  }
}
