package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.engine.SpillFile;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One run of a {@link Gather}: the connections that it takes, and where its statement runs. */
final class GatherRun {
  private final Gather plan;
  private final Execution execution;
  private final Execution reading;
  private final Variables clients;
  private final @Nullable Function<TempSession, Future<?>> staging;
  private final RowSink sink;
  private final BiFunction<TempSession, Ok, Future<Ok>> sequel;
  private final InlineStatement inline;
  private final LoadOrder order;

  /** Whether home's tables must be in the snapshot that the shards' rows come from. */
  private final boolean sharesSnapshot;

  /** By the names of their temporary tables, the plain tables that have not been copied. */
  private final Map<String, String> inPlace = new HashMap<>();

  private final Promise<Void> over = Promise.promise();
  private @Nullable Future<TempSession> session;
  private Future<?> sessionEnded = Future.succeededFuture();

  GatherRun(
      Gather plan,
      Execution execution,
      @Nullable Function<TempSession, Future<?>> staging,
      RowSink sink,
      BiFunction<TempSession, Ok, Future<Ok>> sequel) {
    this.plan = plan;
    this.execution = execution;
    this.reading = plan.reading(execution);
    this.clients = plan.variables(execution);
    this.staging = staging;
    this.sink = sink;
    this.sequel = sequel;
    this.inline = new InlineStatement(plan.tokens(), plan.tempTables().values());
    this.order = new LoadOrder(plan);
    this.sharesSnapshot = plan.readsHome() && plan.visibility() == Visibility.SNAPSHOT;
  }

  Future<Ok> run() {
    return Steps.attempt(() -> sharesSnapshot ? inSharedSnapshot() : apartFromSources())
        .eventually(
            () -> {
              over.complete();
              return sessionEnded;
            });
  }

  /** The connection to home that is this run's own. It is taken when it is first asked for. */
  Future<TempSession> session() {
    if (session == null) {
      Promise<TempSession> taken = Promise.promise();
      session = taken.future().compose(this::stage);
      sessionEnded =
          TempSession.with(
                  execution,
                  clients,
                  lent -> {
                    taken.complete(lent);
                    return over.future();
                  })
              .onFailure(taken::tryFail);
    }
    return session;
  }

  /** Readies a shared connection for the read of a source. */
  Future<?> lendBack() {
    return sharesSnapshot
        ? session().compose(own -> own.connection().assume(reading.settings().variables()))
        : Future.succeededFuture();
  }

  /**
   * Whether the sources that are left need not be read. With all other rows inline, the connection
   * that would read a transaction's plain tables can run the whole statement.
   */
  boolean leavesInPlace(List<GatherInput> left, GatheredRows rows) {
    if (!rows.areHeld()
        || staging != null
        || sharesSnapshot
        || !plan.visibility().allowsRounds()
        || execution.transactions().hasLockedTables()
        || !left.stream().allMatch(input -> input.scan() == null && isWholeRows(input.source()))) {
      return false;
    }
    for (GatherInput input : left) {
      TempTable table = input.source().tempTables().get(0);
      plan.tempTables()
          .forEach(
              (reference, each) -> {
                if (each.name().equals(table.name())) {
                  inPlace.put(table.name(), " " + plan.written().text(reference.span()) + " ");
                }
              });
    }
    return true;
  }

  /** Whether the statement asks nothing of its temporary table that the real one lacks. */
  private boolean isWholeRows(Source source) {
    TempTable table = source.tempTables().get(0);
    return source.kind() == Source.Kind.ROWS
        && table.slots().stream().allMatch(slot -> slot.origin() != null)
        && !inline.readsNumbersOf(table);
  }

  private Future<Ok> inSharedSnapshot() {
    // A READ ONLY transaction keeps stored functions from writing, but cannot make tables either.
    boolean mayHold =
        !plan.mayWrite()
            && !execution.catalog().map().readOnly()
            && !Boolean.TRUE.equals(execution.settings().characteristics().readOnly())
            && inline.isPossible(execution, true);
    SpillFile spool =
        new SpillFile(execution.context(), execution.catalog().map().limits().spillBytes());
    GatheredRows rows = new GatheredRows(execution.catalog(), mayHold, spool, this::createTables);
    Set<Server> servers = plan.servers(execution);
    servers.add(execution.home());
    return (mayHold ? session() : rows.tables())
        .compose(
            own ->
                execution
                    .transactions()
                    .reads()
                    .readWith(
                        own.connection(),
                        !mayHold,
                        servers,
                        reading.settings(),
                        connections -> load(rows, connections)))
        .compose(warnings -> finishApart(rows, warnings))
        .andThen(ignored -> spool.close());
  }

  /** The run's own connection is taken last and kept longest: the shards are let go before. */
  private Future<Ok> apartFromSources() {
    boolean copiesPlain = plan.inputs().stream().anyMatch(input -> input.scan() == null);
    boolean mayHold = !plan.readsHome() && inline.isPossible(execution, copiesPlain);
    GatheredRows rows = new GatheredRows(execution.catalog(), mayHold, null, this::createTables);
    if (plan.visibility() == Visibility.PER_STATEMENT) {
      return loadInOneStatement(new OneStatementLoad(plan, order, rows, execution), rows)
          .compose(warnings -> finishApart(rows, warnings));
    }
    Promise<Ok> finishedInPlace = Promise.promise();
    return readSources(
            rows,
            connections ->
                load(rows, connections)
                    .compose(
                        warnings ->
                            inPlace.isEmpty()
                                ? Future.succeededFuture(warnings)
                                : finish(connections.to(execution.home()), rows, warnings)
                                    .onSuccess(finishedInPlace::complete)
                                    .map(warnings)))
        .compose(
            warnings -> inPlace.isEmpty() ? finishApart(rows, warnings) : finishedInPlace.future());
  }

  /** Each attempt is a read by itself, since one read opens its snapshots only once. */
  private Future<Integer> loadInOneStatement(OneStatementLoad sources, GatheredRows rows) {
    return readSources(
            rows,
            connections ->
                sources
                    .attempt(connections)
                    .compose(
                        ignored ->
                            sources.isDone() ? load(rows, connections) : Future.succeededFuture(0)))
        .compose(
            warnings ->
                sources.isDone()
                    ? Future.succeededFuture(warnings + sources.passOnWarnings())
                    : loadInOneStatement(sources, rows));
  }

  private Future<Integer> readSources(
      GatheredRows rows, Function<Connections, Future<Integer>> work) {
    return execution
        .transactions()
        .reads()
        .read(
            plan.servers(execution),
            reading.settings(),
            plan.visibility(),
            connections -> ready(rows).compose(ignored -> work.apply(connections)));
  }

  /** What is sure to be needed is made first, so that it fails before any row is locked. */
  private Future<?> ready(GatheredRows rows) {
    return !rows.areHeld() ? rows.tables() : staging != null ? session() : Future.succeededFuture();
  }

  private Future<TempSession> stage(TempSession own) {
    return staging == null ? Future.succeededFuture(own) : staging.apply(own).map(own);
  }

  private Future<TempSession> createTables() {
    Map<String, String> definitions = new HashMap<>();
    for (TempTable table : plan.tempTables().values()) {
      definitions.put(table.name(), Gather.definition(table, "DEFAULT 0", execution));
    }
    return session()
        .compose(
            own ->
                Future.join(
                        own.create(definitions),
                        sharesSnapshot ? Future.succeededFuture() : own.begin())
                    .map(own));
  }

  private Future<Integer> load(GatheredRows rows, Connections connections) {
    return new GatherLoadPhase(plan, this, order, rows, connections, execution, reading).run();
  }

  private Future<Ok> finishApart(GatheredRows rows, int earlierWarnings) {
    return session()
        .compose(
            own ->
                finish(own.connection(), rows, earlierWarnings)
                    .compose(ok -> sequel.apply(own, ok)));
  }

  private Future<Ok> finish(Connection home, GatheredRows rows, int earlierWarnings) {
    Tokens statement = rows.areHeld() ? inline.with(rows, inPlace) : plan.tokens();
    // The numbers of staged rows are no ids of the client's.
    Execution last = staging != null ? execution.with(execution.settings()) : execution;
    RowSink described = DescribedResult.of(plan.columns(), sink);
    return execution
        .watching(
            List.of(home),
            () -> {
              Future<Connection> ready = home.assume(clients);
              Future<Ok> reply =
                  Steps.attempt(() -> last.resources().send(statement, home, last, described));
              return Future.join(ready, reply).map(ignored -> requireNonNull(reply.result()));
            })
        .map(
            reply -> {
              Ok ok = rows.areHeld() ? inline.withoutOwnWarnings(reply, last.diagnostics()) : reply;
              if (staging != null) {
                execution.diagnostics().absorbWarnings(last.diagnostics());
              }
              return new Ok(
                  ok.affectedRows(), 0, ok.status(), ok.warnings() + earlierWarnings, ok.info());
            });
  }
}
