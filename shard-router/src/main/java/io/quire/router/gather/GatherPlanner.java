package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.backend.Signature;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.StrictMode;
import io.quire.router.planner.SelectPlanner;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Plans any statement that reads sharded tables, once MySQL has accepted it on their stubs. */
record GatherPlanner(SelectPlanner selects, Execution execution) {
  /** Whether home's tables look different to this client than to another connection. */
  static boolean isInTransaction(Execution execution) {
    SessionTransaction transactions = execution.transactions();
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
    return plan(written, columns, selectLimit, locking, ownView, binder -> Map.of());
  }

  /** The same, with more replacements in the statement that home finishes. */
  Future<Gather> plan(
      Tokens written,
      List<byte[]> columns,
      Limit selectLimit,
      String locking,
      boolean ownView,
      Function<Binder, Map<Span, String>> edits) {
    QueryBlocks queryBlocks = QueryBlocks.of(written, execution.catalog());
    queryBlocks.requireComplete();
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
            queryBlocks.tables().stream().map(each -> requireNonNull(each.name()).name()).toList(),
            execution)
        .compose(
            relations -> {
              Binder binder = new Binder(queryBlocks, relations);
              Rewrite rewrite = new Rewrite(binder, usualLocking(written, locking));
              edits.apply(binder).forEach(rewrite::replace);
              boolean gathersAll =
                  ownView
                      || rewrite.locks()
                      || isInTransaction(execution)
                      || execution.transactions().pinnedThread().isPresent();
              if (gathersAll) {
                refuseStoredFunctions(queryBlocks.tokens());
              }
              Draft draft =
                  new Draft(
                      binder,
                      rewrite,
                      visibility(relations.values(), access(written, locking)),
                      gathersAll);
              return Steps.inTurn(binder.blocks(), draft::add)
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
            .map(TableShard::table)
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
    private final Binder binder;
    private final Rewrite rewrite;
    private final Visibility visibility;
    private final boolean gathersAll;
    private final boolean mayPage;
    private final Execution reading;
    private final SelectPlanner reads;
    private final List<GatherInput> inputs = new ArrayList<>();
    private final Map<From.Table, byte[]> filteredInHome = new HashMap<>();
    private boolean readsHome;

    Draft(Binder binder, Rewrite rewrite, Visibility visibility, boolean gathersAll) {
      this.binder = binder;
      this.rewrite = rewrite;
      this.visibility = visibility;
      this.gathersAll = gathersAll;
      this.mayPage = !binder.tokens().any(i -> binder.tokens().is(i, "SQL_CALC_FOUND_ROWS"));
      this.reading = Gather.reading(execution, visibility);
      this.reads =
          StrictMode.appliesTo(binder.tokens(), execution) ? selects.withoutRules() : selects;
    }

    Future<?> add(QueryBlock block) {
      BlockSources whole = new BlockSources(binder, rewrite, block);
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
                    : input(source).onSuccess(input -> skipOffset(block, input)).mapEmpty();
              });
    }

    private void skipOffset(QueryBlock block, GatherInput input) {
      if (block.limit() != null
          && input.source().kind() == Source.Kind.PAGE
          && input.skipsOffset()) {
        rewrite.replace(
            block.clause(QueryBlock.Clause.LIMIT),
            " LIMIT " + requireNonNull(block.limit()).count() + " ");
      }
    }

    private Future<Void> addTables(QueryBlock block) {
      TableSources tables = new TableSources(binder, rewrite);
      return Steps.inTurn(
          block.from().tables(),
          reference -> {
            Relation relation = binder.relation(reference);
            if (relation != null && (relation.sharded() != null || gathersAll)) {
              return input(tables.of(block, reference, mayPage));
            }
            readsHome |= relation != null;
            List<Fragment> filters =
                relation == null ? List.of() : tables.filters(block, reference);
            if (!filters.isEmpty()) {
              SqlBuilder sql =
                  new SqlBuilder(binder.tokens()).add(reference.named()).add(" WHERE TRUE");
              filters.forEach(filter -> sql.add(" AND (").add(filter).add(")"));
              filteredInHome.put(reference, sql.build());
            }
            return Future.succeededFuture();
          });
    }

    private Future<GatherInput> input(Source source) {
      Tokens query = source.query(binder.tokens(), List.of());
      return GatherInput.of(source, query, reads, reading).onSuccess(inputs::add);
    }

    Gather finish(List<byte[]> columns, Limit selectLimit) {
      return new Gather(
          rewrite.finish(),
          columns,
          inputs,
          rewrite.tempTables(),
          filteredInHome,
          readsHome
              || binder
                  .tokens()
                  .any(
                      i ->
                          execution
                              .catalog()
                              .homeObjects()
                              .routines()
                              .contains(binder.tokens().function(i))),
          visibility,
          selectLimit,
          reads);
    }
  }
}
