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
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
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
import java.util.Set;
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
    Draft draft = draft(written, bind(written), locking, ownView);
    edits.apply(draft.binder).forEach(draft.rewrite::replace);
    return draft.complete(columns, selectLimit);
  }

  /** The same for a statement that only reads, whose joins may then read less. */
  Operator query(
      Tokens written, Binder binder, List<byte[]> columns, Limit selectLimit, String locking) {
    Draft draft = draft(written, binder, locking, false);
    // The session's limit and character set could hide from the gateway that a page is full.
    boolean mayGrow =
        locking.isEmpty()
            && !context.session().settings().variables().hasWideResults()
            && selectLimit.equals(Limit.NONE);
    JoinPage page = mayGrow ? JoinPage.of(draft.binder) : null;
    DrivingRows.Batch batch =
        page == null ? null : page.firstBatch(draft.binder, draft.rewrite, draft.visibility);
    return query(draft, page, batch, written, columns, selectLimit);
  }

  private Operator query(
      Draft draft,
      @Nullable JoinPage page,
      DrivingRows.@Nullable Batch batch,
      Tokens written,
      List<byte[]> columns,
      Limit selectLimit) {
    draft.isQuery = true;
    draft.onlyReads = !draft.rewrite.locks();
    if (page == null || batch == null) {
      Gather gather = draft.complete(columns, selectLimit);
      return draft.allowsRounds()
          ? KeptCount.around(gather, draft.binder, draft.tableReads, context)
          : gather;
    }
    GrowingPage.Replan replan =
        (later, next) -> {
          GatherPlanner planner = new GatherPlanner(later);
          Draft again = planner.draft(written, planner.bind(written), "", false);
          return planner.query(
              again, JoinPage.of(again.binder), next, written, columns, selectLimit);
        };
    DrivingRows driver = draft.drive(page, batch);
    return driver == null
        ? replan.plan(context, null)
        : new GrowingPage(page, draft.complete(columns, selectLimit), driver, replan);
  }

  /** Finds what the names mean in a statement that has been validated. */
  Binder bind(Tokens written) {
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
    return new Binder(queryBlocks, relations);
  }

  private Draft draft(Tokens written, Binder binder, String locking, boolean ownView) {
    Rewrite rewrite = new Rewrite(binder, usualLocking(written, locking));
    boolean gathersAll =
        ownView
            || rewrite.locks()
            || context.session().inTransaction()
            || context.session().hasReservedConnection();
    if (gathersAll) {
      refuseStoredFunctions(binder.tokens());
    }
    return new Draft(
        binder, rewrite, visibility(binder.relations(), access(written, locking)), gathersAll);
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
    private final Map<From.Table, TableRead> tableReads = new HashMap<>();
    private LinkPaths paths;
    private Set<From.Table> plainOnTheWay = Set.of();
    private boolean isQuery;
    private boolean onlyReads;
    private boolean readsHome;
    private boolean readsView;

    Draft(Binder binder, Rewrite rewrite, Visibility visibility, boolean gathersAll) {
      this.binder = binder;
      this.rewrite = rewrite;
      this.paths = new LinkPaths(binder, null);
      this.visibility = visibility;
      this.gathersAll = gathersAll;
      this.mayPage = !binder.tokens().facts().calculatesFoundRows();
      ScanPlanner selects = context.planner().selects();
      this.reads =
          StrictMode.appliesTo(binder.tokens(), context.session().settings())
              ? selects.withoutRules()
              : selects;
    }

    boolean allowsRounds() {
      return visibility.allowsRounds() && !rewrite.locks();
    }

    /**
     * Has a batch stand for the driving table. Null, and spoils the draft, if its rows cannot be
     * merged.
     */
    @Nullable DrivingRows drive(JoinPage page, DrivingRows.Batch batch) {
      Source source = page.source(binder, rewrite, batch);
      GatherInput planned = GatherInput.of(source, binder.tokens(), visibility, reads, context);
      Scan scan = planned.scan();
      if (visibility == Visibility.PER_STATEMENT
          ? scan != null && !MergedPages.isExact(scan)
          : !planned.skipsOffset()) {
        return null;
      }
      KeptRows kept =
          batch.skipsOffset()
              ? new KeptRows(
                  requireNonNull(KeptRows.references(binder, page.block(), page.driver())),
                  tableReads)
              : null;
      DrivingRows driver =
          new DrivingRows(
              batch,
              note(page.driver(), planned),
              new PartnerKeys(binder, tableReads, batch),
              kept);
      inputs.add(new GatherInput(source, planned.scan(), driver));
      paths = new LinkPaths(binder, page.driver());
      return driver;
    }

    Gather complete(List<byte[]> columns, Limit selectLimit) {
      plainOnTheWay = gathersAll || !onlyReads ? Set.of() : paths.plainOnTheWay();
      context.forEach(binder.blocks(), this::add);
      inputs.stream()
          .flatMap(input -> input.source().links().stream())
          .filter(link -> link.first() != null)
          .forEach(link -> askForAllKeys(link.other().reference()));
      return finish(columns, selectLimit);
    }

    /** Even all keys of a table that home reads in place are then worth having. */
    private void askForAllKeys(From.Table reference) {
      if (!rewrite.tempTables().containsKey(reference)
          && !Source.mayBeView(requireNonNull(binder.relation(reference)))) {
        filteredInHome.putIfAbsent(
            reference, new SqlBuilder(binder.tokens()).add(reference.named()).build());
      }
    }

    private void add(QueryBlock block) {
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
      if (relation == null || reference.equals(paths.driver())) {
        return;
      }
      TableSources tables = new TableSources(binder, rewrite);
      if (relation.sharded() != null || gathersAll || plainOnTheWay.contains(reference)) {
        note(reference, addInput(source(block, reference, relation)));
        return;
      }
      tableReads.put(
          reference, TableRead.inPlace(binder, reference, visibility, context.planner()));
      readsHome = true;
      readsView |= relation.schema().primaryKey().isEmpty();
      List<Fragment> filters = tables.filters(block, reference);
      if (!filters.isEmpty()) {
        SqlBuilder sql = new SqlBuilder(binder.tokens()).add(reference.named()).add(" WHERE TRUE");
        filters.forEach(filter -> sql.add(" AND (").add(filter).add(")"));
        filteredInHome.put(reference, sql.build());
      }
    }

    private Source source(QueryBlock block, From.Table reference, Relation relation) {
      TableSources tables = new TableSources(binder, rewrite);
      Fragment order = mayPage ? TableSources.leadingOrder(binder, block, reference) : null;
      if (order != null) {
        rewrite.breakTies(block);
        return tables.page(
            block, reference, order, new Limit(0, requireNonNull(block.limit()).end()));
      }
      List<Source.Link> links = paths.links(block, reference);
      Source grouped =
          onlyReads && relation.sharded() != null
              ? new GroupsBeforeJoin(new BlockSources(binder, rewrite, block), reference)
                  .plan(links, context)
              : null;
      if (grouped != null) {
        return grouped;
      }
      return tables.rows(
          block,
          reference,
          mayPage && isQuery ? FirstPartners.mark(binder, block, reference, links) : links);
    }

    private TableRead note(From.Table reference, GatherInput input) {
      TableRead read =
          new TableRead(reference, input, binder.tokens(), visibility, context.planner());
      tableReads.put(reference, read);
      return read;
    }

    private GatherInput addInput(Source source) {
      GatherInput input = GatherInput.of(source, binder.tokens(), visibility, reads, context);
      inputs.add(input);
      return input;
    }

    private Gather finish(List<byte[]> columns, Limit selectLimit) {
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
