package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.engine.StrictMode;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.Relation;
import io.quire.router.planner.ScanPlanner;
import io.quire.router.planner.ShardCapabilities;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Visibility;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Plans any statement that reads sharded tables, once MySQL has accepted it on their stubs. */
record GatherPlanner(PlanContext context) {
  /**
   * Plans a statement that has been validated.
   *
   * @param locking how blocks without a locking clause lock their rows
   * @param ownView whether home's tables must be read through the client's transaction
   */
  Gather plan(
      Tokens written, List<byte[]> columns, Limit selectLimit, String locking, boolean ownView) {
    return plan(written, columns, selectLimit, locking, ownView, binder -> Map.of());
  }

  /** The same, with more replacements in the statement that home finishes. */
  Gather plan(
      Tokens written,
      List<byte[]> columns,
      Limit selectLimit,
      String locking,
      boolean ownView,
      Function<Binder, Map<Span, String>> edits) {
    QueryBlocks queryBlocks = QueryBlocks.of(written, context.catalog());
    queryBlocks.requireComplete();
    if (written.facts().calls("DEFAULT") || written.facts().mentions("_rowid"::equalsIgnoreCase)) {
      throw Errors.unsupported(
          "DEFAULT() and _rowid in a statement that is gathered", "Write the value or the column.");
    }
    if (written.facts().readsClock()) {
      context.shareClock();
    }
    Map<String, Relation> relations =
        context.relations(
            queryBlocks.tables().stream().map(each -> requireNonNull(each.name()).name()).toList());
    Binder binder = new Binder(queryBlocks, relations);
    Rewrite rewrite = new Rewrite(binder, usualLocking(written, locking));
    edits.apply(binder).forEach(rewrite::replace);
    boolean gathersAll =
        ownView
            || rewrite.locks()
            || context.session().inTransaction()
            || context.session().hasReservedConnection();
    if (gathersAll) {
      refuseStoredFunctions(queryBlocks.tokens());
    }
    Draft draft =
        new Draft(
            binder, rewrite, visibility(relations.values(), access(written, locking)), gathersAll);
    context.forEach(binder.blocks(), draft::add);
    return draft.finish(columns, selectLimit);
  }

  /**
   * Under READ COMMITTED each source that locks nothing would have a snapshot of its own. Locks
   * make them agree.
   */
  private String usualLocking(Tokens statement, String given) {
    return given.isEmpty()
            && RowAccess.of(statement) == RowAccess.MIXED
            && context.session().isolation() == Isolation.READ_COMMITTED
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
            .filter(relation -> context.catalog().isMapped(relation.name()))
            .flatMap(relation -> context.catalog().table(relation.name()).parts().stream())
            .map(TableShard::table)
            .toList();
    return context
        .session()
        .reads()
        .visibility(
            tables, relations.stream().anyMatch(relation -> relation.sharded() == null), access);
  }

  private void refuseStoredFunctions(Tokens tokens) {
    Call call = ShardCapabilities.firstStoredFunction(tokens, context.catalog()).orElse(null);
    if (call != null) {
      throw Errors.unsupported(
          "the stored function "
              + tokens.text(call.nameSpan()).replace("`", "")
              + " beside a sharded table, in a transaction, write or locking read, or with temporary tables or locks",
          "It would run on another connection and not see those.");
    }
  }

  /** The sources found so far. */
  private final class Draft {
    private final Binder binder;
    private final Rewrite rewrite;
    private final Visibility visibility;
    private final boolean gathersAll;
    private final boolean mayPage;

    private final ScanPlanner reads;
    private final List<GatherInput> inputs = new ArrayList<>();
    private final Map<From.Table, byte[]> filteredInHome = new HashMap<>();
    private final List<Span> pushedDown = new ArrayList<>();
    private boolean readsHome;
    private boolean readsView;

    Draft(Binder binder, Rewrite rewrite, Visibility visibility, boolean gathersAll) {
      this.binder = binder;
      this.rewrite = rewrite;
      this.visibility = visibility;
      this.gathersAll = gathersAll;
      this.mayPage = !binder.tokens().facts().calculatesFoundRows();
      ScanPlanner selects = context.planner().selects();
      this.reads =
          StrictMode.appliesTo(binder.tokens(), context.session().settings())
              ? selects.withoutRules()
              : selects;
    }

    void add(QueryBlock block) {
      if (pushedDown.stream().anyMatch(filters -> filters.contains(block.span()))) {
        return;
      }
      BlockSources whole = new BlockSources(binder, rewrite, block);
      Source source = null;
      if (whole.isPossible()) {
        if (whole.takesSubqueries()) {
          pushedDown.add(block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE));
        }
        Source grouped = new GroupSources(whole).plan(mayPage, context);
        source = grouped != null ? grouped : whole.rows(mayPage);
      }
      if (block.locks().stream().anyMatch(LockingClause::skipLocked)) {
        addSkippingLocked(block, source);
      } else if (source == null) {
        context.forEach(block.from().tables(), reference -> addTable(block, reference));
      } else {
        skipOffset(block, addInput(source));
      }
    }

    /** A row that was locked and then dropped by home would be hidden from other clients. */
    private void addSkippingLocked(QueryBlock block, @Nullable Source source) {
      if (source == null || source.kind() != Source.Kind.PAGE || block.limit() == null) {
        throw Rewrite.refusalToSkip();
      }
      GatherInput input = addInput(source);
      if (!input.skipsOffset()) {
        throw Rewrite.refusalToSkip();
      }
      skipOffset(block, input);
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

    private void addTable(QueryBlock block, From.Table reference) {
      Relation relation = binder.relation(reference);
      if (relation == null) {
        return;
      }
      TableSources tables = new TableSources(binder, rewrite);
      if (relation.sharded() != null || gathersAll) {
        addInput(tables.of(block, reference, mayPage));
        return;
      }
      readsHome = true;
      readsView |= relation.schema().primaryKey().isEmpty();
      List<Fragment> filters = tables.filters(block, reference);
      if (!filters.isEmpty()) {
        SqlBuilder sql = new SqlBuilder(binder.tokens()).add(reference.named()).add(" WHERE TRUE");
        filters.forEach(filter -> sql.add(" AND (").add(filter).add(")"));
        filteredInHome.put(reference, sql.build());
      }
    }

    private GatherInput addInput(Source source) {
      GatherInput input = GatherInput.of(source, binder.tokens(), visibility, reads, context);
      inputs.add(input);
      return input;
    }

    Gather finish(List<byte[]> columns, Limit selectLimit) {
      boolean callsStored =
          ShardCapabilities.firstStoredFunction(binder.tokens(), context.catalog()).isPresent();
      return new Gather(
          binder.tokens(),
          rewrite.finish(),
          columns,
          inputs,
          rewrite.tempTables(),
          filteredInHome,
          readsHome || callsStored,
          callsStored || readsView,
          visibility,
          selectLimit,
          context.planner());
    }
  }
}
