package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Execution;
import io.quire.router.engine.LockingRead;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.Scatter;
import io.quire.router.lookup.LookupSearch;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/** One run's reading of its sources, from one snapshot on each server. */
final class GatherLoadPhase {
  private final Gather plan;
  private final GatherRun run;
  private final GatheredRows rows;
  private final Connections connections;
  private final Execution execution;
  private final Execution reading;
  private final LoadOrder order;
  private int warnings;

  GatherLoadPhase(
      Gather plan,
      GatherRun run,
      LoadOrder order,
      GatheredRows rows,
      Connections connections,
      Execution execution,
      Execution reading) {
    this.plan = plan;
    this.run = run;
    this.order = order;
    this.rows = rows;
    this.connections = connections;
    this.execution = execution;
    this.reading = reading;
  }

  /** Gives the number of warnings that only the shards raised. */
  Future<Integer> run() {
    return Steps.repeat(
            () -> !order.left().isEmpty() && !run.leavesInPlace(order.left(), rows),
            () -> load(order.next(any -> true).orElseThrow()))
        .map(ignored -> warnings);
  }

  private Future<?> load(GatherInput input) {
    Map<Source.Link, List<String>> narrowing = new LinkedHashMap<>();
    Loader loader = rows.loader(input.source());
    boolean locksFirst =
        order.isAtStart()
            && !(input.operator() instanceof DrivingRows driver && driver.mayAskPartners());
    Execution own = reading.on(locksFirst ? connections : connections.keepingLocks());
    return Steps.inTurn(
            order.readyLinks(input),
            link -> keys(link).onSuccess(found -> found.ifPresent(few -> narrowing.put(link, few))))
        .compose(ignored -> run.lendBack())
        .compose(ignored -> read(input, narrowing, loader, own))
        .compose(
            ok -> {
              plan.checkStrictly(ok, own.diagnostics(), execution);
              if (!input.source().isFilteredAgain()) {
                execution.diagnostics().absorb(own.diagnostics());
                warnings += ok.warnings();
              }
              order.noteLoaded(input);
              return rows.settle();
            });
  }

  private Future<Ok> read(
      GatherInput input, Map<Source.Link, List<String>> narrowing, Loader loader, Execution own) {
    Operator operator = input.operator();
    if (operator != null && narrowing.isEmpty() && !(operator instanceof Scatter)) {
      return own.measure(operator, loader::rows, () -> operator.run(own, loader.sink(0)));
    }
    Supplier<Future<Ok>> read = () -> readNarrowed(input, narrowing, loader, own);
    return operator == null ? read.get() : own.measure(operator, loader::rows, read);
  }

  private Future<Ok> readNarrowed(
      GatherInput input, Map<Source.Link, List<String>> narrowing, Loader loader, Execution own) {
    List<Fragment> conditions = new ArrayList<>();
    narrowing.forEach((link, keys) -> conditions.add(link.among(keys, plan.tokens())));
    Source source = input.source().filtered(conditions);
    Supplier<Future<Ok>> whole = () -> readRows(input, source, loader::sink, own);
    Source.Link link = narrowing.keySet().stream().findFirst().orElse(null);
    FirstPartners first = link == null ? null : link.first();
    List<String> keys = narrowing.getOrDefault(link, List.of());
    if (link == null
        || first == null
        || !FirstPartners.canAskEach(input, keys)
        || execution.transactions().hasLockedTables()) {
      return whole.get();
    }
    FewRows few = new FewRows(execution.catalog());
    return readRows(input, FewRows.query(source), few::sink, own)
        .compose(
            ok -> {
              if (few.give(loader::sink)) {
                return Future.succeededFuture(ok);
              }
              List<Source> pages = first.pages(input.source(), link, keys, plan.tokens());
              if (plan.visibility() == Visibility.LOCKED || !source.locking().isEmpty()) {
                return lockPages(input, pages, loader.sink(0), own);
              }
              return readPages(input, pages, own)
                  .compose(
                      merged -> {
                        merged.ifPresent(all -> all.give(loader.sink(0)));
                        return merged.isPresent() ? Future.succeededFuture(ok) : whole.get();
                      });
            });
  }

  /** Each is a query by itself, so that it locks only its own rows and misses none that moves. */
  private Future<Ok> lockPages(GatherInput input, List<Source> pages, RowSink sink, Execution own) {
    return Steps.inTurn(
            pages,
            page ->
                input.scan() == null
                    ? readPlain(page.query(plan.tokens()), sink, own)
                    : plan.replan(input, List.of(page), own)
                        .compose(again -> operator(again.get(0)).run(own.beside(), sink)))
        .map(Ok.NOTHING);
  }

  private Operator operator(GatherInput page) {
    Scan scan = requireNonNull(page.scan());
    return requireNonNull(
        GatherInput.of(page.source(), scan, plan.planner().selects(), execution.catalog())
            .operator());
  }

  /** Empty if they are too large, or after a warning, with which a UNION may have zeroed a date. */
  private Future<Optional<MergedPages>> readPages(
      GatherInput input, List<Source> pages, Execution own) {
    UnionRead read = new UnionRead(plan.tokens(), own);
    UnionRead.Sender sender = (server, sql, sink) -> connections.to(server).query(sql, sink);
    return plan.replan(input, pages, own)
        .map(inputs -> new MergedPages(inputs, read))
        .compose(
            merged ->
                own.watching(connections.byServer().values(), () -> read.send(sender))
                    .map(
                        replies ->
                            merged.areComplete()
                                    && replies.stream().allMatch(ok -> ok.warnings() == 0)
                                ? Optional.of(merged)
                                : Optional.empty()));
  }

  private Future<Ok> readRows(
      GatherInput input, Source source, IntFunction<RowSink> sinks, Execution own) {
    if (input.scan() == null) {
      return readPlain(source.query(plan.tokens()), sinks.apply(0), own);
    }
    return plan.replan(input, List.of(source), own)
        .compose(
            again -> LookupSearch.narrow(requireNonNull(again.get(0).scan()), own, connections))
        .compose(
            scan ->
                LockingRead.run(
                    scan,
                    own,
                    (pass, through) ->
                        new Scatter(scan)
                            .runEach(pass, position -> through.apply(sinks.apply(position)))));
  }

  /** Only the connection that has locked tables can read them. */
  private Future<Ok> readPlain(Tokens query, RowSink sink, Execution own) {
    // A view may call a stored function that reads or sets the client's variables.
    Function<Connection, Future<Ok>> read = home -> own.resources().send(query, home, own, sink);
    return execution.transactions().hasLockedTables()
        ? execution.transactions().homeTables().read(reading.settings(), RowAccess.LOCKING, read)
        : read.apply(connections.to(execution.home()));
  }

  /** The other table's values, unless those are too many. */
  private Future<Optional<List<String>>> keys(Source.Link link) {
    From.Table other = link.other().reference();
    Column column = link.other().column();
    TempTable tempTable = plan.tempTables().get(other);
    List<Column> carriers = tempTable == null ? List.of(column) : link.carriers(tempTable);
    if (carriers.size() > 1) {
      return Future.succeededFuture(Optional.empty());
    }
    if (tempTable != null && rows.areHeld()) {
      return Future.succeededFuture(
          Optional.of(rows.loaderOf(tempTable).heldValues(tempTable, carriers.get(0))));
    }
    String value =
        ValueCodec.pattern(column)
            .formatted(
                SqlBuilder.quoted(other.alias()) + "." + SqlBuilder.quoted(carriers.get(0).name()));
    SqlBuilder sql = new SqlBuilder(plan.tokens()).add("SELECT DISTINCT " + value + " FROM ");
    if (tempTable == null) {
      sql.add(requireNonNull(plan.filteredInHome().get(other)));
    } else {
      sql.add(QueryBlocks.aliased(tempTable.name(), other));
    }
    KeySet keys = new KeySet(column, 0);
    // One more may be NULL.
    byte[] query = sql.add(" LIMIT " + (KeySet.MOST_KEYS + 2)).build();
    return run.session()
        .compose(session -> session.asClient(home -> home.query(query, keys::add)))
        .map(ignored -> keys.constants());
  }
}
