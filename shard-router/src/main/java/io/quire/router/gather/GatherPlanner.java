package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.router.backend.Signature;
import io.quire.router.catalog.Part;
import io.quire.router.error.Errors;
import io.quire.router.exec.Execution;
import io.quire.router.exec.StrictMode;
import io.quire.router.map.PhysicalTable;
import io.quire.router.plan.SelectPlanner;
import io.quire.router.sql.Block;
import io.quire.router.sql.Fragment;
import io.quire.router.sql.From;
import io.quire.router.sql.Limit;
import io.quire.router.sql.RowAccess;
import io.quire.router.sql.Span;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Transactions;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Plans any statement that reads sharded tables, once MySQL has accepted it on their shells. */
record GatherPlanner(SelectPlanner selects, Execution execution) {
  /** Whether home's tables look different to this client than to another connection. */
  static boolean isInTransaction(Execution execution) {
    Transactions transactions = execution.transactions();
    return transactions.isOpen()
        || !execution.settings().autocommit()
        || transactions.hasLockedTables();
  }

  /** What MySQL says of a statement's columns, or its own error for it. */
  Future<Signature> validate(byte[] sql) {
    return execution.transactions().onHome(execution.settings(), home -> home.describe(sql));
  }

  /**
   * Plans a statement that has been validated.
   *
   * @param locking how blocks without a locking clause lock their rows
   * @param ownView whether home's tables must be read through the client's transaction
   */
  Future<Gather> plan(
      Tokens written, List<byte[]> columns, Limit selectLimit, String locking, boolean ownView) {
    return plan(written, columns, selectLimit, locking, ownView, scope -> Map.of());
  }

  /** The same, with more replacements in the statement that home finishes. */
  Future<Gather> plan(
      Tokens written,
      List<byte[]> columns,
      Limit selectLimit,
      String locking,
      boolean ownView,
      Function<Scope, Map<Span, String>> edits) {
    Outline outline = Outline.of(written, execution.catalog());
    outline.requireComplete();
    if (written.any(
        i ->
            written.function(i).equals("DEFAULT")
                || (written.isName(i) && written.name(i).equalsIgnoreCase("_rowid")))) {
      throw Errors.unsupported(
          "DEFAULT() and _rowid in a statement that is gathered", "Write the value or the column.");
    }
    if (written.any(i -> Words.CLOCK.contains(written.keyword(i)))) {
      execution.stopClock();
    }
    return Relation.all(
            outline.tables().stream().map(each -> requireNonNull(each.name()).name()).toList(),
            execution)
        .compose(
            relations -> {
              Scope scope = new Scope(outline, relations);
              Rewrite rewrite = new Rewrite(scope, usualLocking(written, locking));
              edits.apply(scope).forEach(rewrite::replace);
              boolean gathersAll =
                  ownView
                      || rewrite.locks()
                      || isInTransaction(execution)
                      || execution.transactions().pinnedThread().isPresent();
              if (gathersAll) {
                refuseStoredFunctions(outline.tokens());
              }
              Draft draft =
                  new Draft(
                      scope,
                      rewrite,
                      visibility(relations.values(), access(written, locking)),
                      gathersAll);
              return Steps.inTurn(scope.blocks(), draft::add)
                  .map(ignored -> draft.finish(columns, selectLimit));
            });
  }

  /**
   * Under READ COMMITTED each source that locks nothing would have a snapshot of its own. Locks
   * make them agree.
   */
  private String usualLocking(Tokens statement, String given) {
    return given.isEmpty()
            && RowAccess.of(statement) == RowAccess.MIXED
            && execution.transactions().characteristics(execution.settings()).isolation()
                == Isolation.READ_COMMITTED
        ? "LOCK IN SHARE MODE"
        : given;
  }

  private RowAccess access(Tokens statement, String givenLocking) {
    if (!usualLocking(statement, givenLocking).isEmpty()) {
      return RowAccess.LOCKING;
    }
    // Its sources are read even if it gives no rows.
    RowAccess access = RowAccess.of(statement);
    return access == RowAccess.NONE ? RowAccess.CONSISTENT : access;
  }

  private Visibility visibility(Collection<Relation> relations, RowAccess access) {
    List<PhysicalTable> tables =
        relations.stream()
            .filter(relation -> execution.catalog().isMapped(relation.name()))
            .flatMap(relation -> execution.catalog().table(relation.name()).parts().stream())
            .map(Part::table)
            .toList();
    return execution.visibility(
        tables, relations.stream().anyMatch(relation -> relation.sharded() == null), access);
  }

  private void refuseStoredFunctions(Tokens tokens) {
    for (int i = 0; i < tokens.size(); i++) {
      if (execution.catalog().homeObjects().routines().contains(tokens.function(i))) {
        throw Errors.unsupported(
            "the stored function "
                + tokens.name(i)
                + " beside a sharded table, in a transaction, write or locking read, or with temporary tables or locks",
            "It would run on another connection and not see those.");
      }
    }
  }

  /** The sources found so far. */
  private final class Draft {
    private final Scope scope;
    private final Rewrite rewrite;
    private final Visibility visibility;
    private final boolean gathersAll;
    private final boolean mayPage;
    private final Execution reading;
    private final SelectPlanner reads;
    private final List<Feed> feeds = new ArrayList<>();
    private final Map<From.Table, byte[]> filteredInHome = new HashMap<>();
    private boolean readsHome;

    Draft(Scope scope, Rewrite rewrite, Visibility visibility, boolean gathersAll) {
      this.scope = scope;
      this.rewrite = rewrite;
      this.visibility = visibility;
      this.gathersAll = gathersAll;
      this.mayPage = !scope.tokens().any(i -> scope.tokens().is(i, "SQL_CALC_FOUND_ROWS"));
      this.reading = Gather.reading(execution, visibility);
      this.reads =
          StrictMode.appliesTo(scope.tokens(), execution) ? selects.withoutRules() : selects;
    }

    Future<?> add(Block block) {
      BlockSources whole = new BlockSources(scope, rewrite, block);
      if (!whole.isPossible()) {
        return addTables(block);
      }
      return new GroupSources(whole)
          .plan(mayPage, execution)
          .compose(
              grouped -> {
                Source source = grouped.isPresent() ? grouped.get() : whole.rows(mayPage);
                return source == null
                    ? addTables(block)
                    : feed(source).onSuccess(feed -> skipOffset(block, feed)).mapEmpty();
              });
    }

    private void skipOffset(Block block, Feed feed) {
      if (block.limit() != null && feed.source().kind() == Source.Kind.PAGE && feed.skipsOffset()) {
        rewrite.replace(
            block.clause(Block.Clause.LIMIT),
            " LIMIT " + requireNonNull(block.limit()).count() + " ");
      }
    }

    private Future<Void> addTables(Block block) {
      TableSources tables = new TableSources(scope, rewrite);
      return Steps.inTurn(
          block.from().tables(),
          reference -> {
            Relation relation = scope.relation(reference);
            if (relation != null && (relation.sharded() != null || gathersAll)) {
              return feed(tables.of(block, reference, mayPage));
            }
            readsHome |= relation != null;
            List<Fragment> filters =
                relation == null ? List.of() : tables.filters(block, reference);
            if (!filters.isEmpty()) {
              SqlBuilder sql =
                  new SqlBuilder(scope.tokens()).add(reference.named()).add(" WHERE TRUE");
              filters.forEach(filter -> sql.add(" AND (").add(filter).add(")"));
              filteredInHome.put(reference, sql.build());
            }
            return Future.succeededFuture();
          });
    }

    private Future<Feed> feed(Source source) {
      Tokens query = source.query(scope.tokens(), List.of());
      return Feed.of(source, query, reads, reading).onSuccess(feeds::add);
    }

    Gather finish(List<byte[]> columns, Limit selectLimit) {
      return new Gather(
          rewrite.finish(),
          columns,
          feeds,
          rewrite.holdings(),
          filteredInHome,
          readsHome
              || scope
                  .tokens()
                  .any(
                      i ->
                          execution
                              .catalog()
                              .homeObjects()
                              .routines()
                              .contains(scope.tokens().function(i))),
          visibility,
          selectLimit,
          reads);
    }
  }
}
