package io.quire.router.gather;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.From;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.engine.LockingRead;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.Scatter;
import io.quire.router.engine.StrictMode;
import io.quire.router.lookup.LookupSearch;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One run's reading of its sources, from one snapshot on each server. */
final class GatherLoadPhase {
  private static final int MOST_KEYS = 10_000;
  private static final int MOST_KEY_BYTES = 1 << 20;

  private final Gather plan;
  private final GatherRun run;
  private final GatheredRows rows;
  private final Connections connections;
  private final Execution execution;
  private final Execution reading;
  private final Set<TempTable> loaded = Collections.newSetFromMap(new IdentityHashMap<>());
  private int warnings;

  GatherLoadPhase(
      Gather plan,
      GatherRun run,
      GatheredRows rows,
      Connections connections,
      Execution execution,
      Execution reading) {
    this.plan = plan;
    this.run = run;
    this.rows = rows;
    this.connections = connections;
    this.execution = execution;
    this.reading = reading;
  }

  /** Gives the number of warnings that only the shards raised. */
  Future<Integer> run() {
    List<GatherInput> left = new ArrayList<>(plan.inputs());
    Future<?> together =
        plan.visibility() == Visibility.PER_STATEMENT
            ? loadTogether(left)
            : Future.succeededFuture();
    return together
        .compose(
            ignored ->
                Steps.repeat(
                    () -> !left.isEmpty() && !run.leavesInPlace(left, rows),
                    () -> load(left.remove(next(left)))))
        .map(ignored -> warnings);
  }

  /** The source that is likely to be smallest, whose keys may then narrow others. */
  private int next(List<GatherInput> left) {
    Comparator<GatherInput> sooner =
        Comparator.comparing(
                (GatherInput input) ->
                    input.source().links().isEmpty() ? input.source().kind() : Source.Kind.ROWS)
            .thenComparing(
                input ->
                    !input.isShort() && input.source().links().stream().noneMatch(this::isReady))
            .thenComparing(input -> input.source().links().stream().noneMatch(this::isReady))
            .thenComparing(input -> input.source().filters().isEmpty())
            .thenComparing(input -> !input.source().links().isEmpty())
            .thenComparing(input -> !input.source().isPlain());
    return IntStream.range(0, left.size())
        .boxed()
        .min(Comparator.comparing(left::get, sooner))
        .orElseThrow();
  }

  private Future<?> load(GatherInput input) {
    List<String> narrowing = new ArrayList<>();
    Loader loader = rows.loader(input.source());
    Execution own = reading.on(loaded.isEmpty() ? connections : connections.keepingLocks());
    return Steps.inTurn(
            input.source().links().stream().filter(this::isReady).toList(),
            link -> condition(link).onSuccess(found -> found.ifPresent(narrowing::add)))
        .compose(ignored -> run.lendBack())
        .compose(ignored -> read(input, narrowing, loader, own))
        .compose(
            ok -> {
              checkStrictly(ok, own.diagnostics());
              // Home evaluates a table's own filters again, and so repeats their warnings.
              if (input.source().kind() != Source.Kind.ROWS
                  || input.source().tempTables().size() > 1) {
                execution.diagnostics().absorb(own.diagnostics());
                warnings += ok.warnings();
              }
              loaded.addAll(input.source().tempTables());
              return rows.settle();
            });
  }

  /** Home sees only the rows that have passed, so a write would miss the errors of the others. */
  private void checkStrictly(Ok reply, Diagnostics left) {
    if (StrictMode.appliesTo(plan.tokens(), execution.settings())) {
      StrictMode.check(reply, left);
    }
  }

  private Future<Ok> read(GatherInput input, List<String> narrowing, Loader loader, Execution own) {
    Source source = input.source();
    Scan planned = input.scan();
    if (planned == null) {
      Operator given = input.operator();
      return given != null
          ? own.run(given, loader.sink(0))
          : readPlain(source.query(plan.tokens(), narrowing), loader.sink(0), own);
    }
    Operator operator = requireNonNull(input.operator());
    Future<Operator> narrowed =
        narrowing.isEmpty()
            ? Future.succeededFuture(operator)
            : PlanInputFetcher.run(
                    plan.planner(),
                    own,
                    context ->
                        GatherInput.scan(
                            source.query(plan.tokens(), narrowing), plan.visibility(), context))
                .map(again -> new Scatter(again.within(planned.parts())));
    return narrowed.compose(
        chosen ->
            own.measure(
                operator,
                loader::rows,
                () ->
                    chosen instanceof Scatter scatter
                        ? LookupSearch.narrow(scatter.scan(), own, connections)
                            .compose(scan -> scatter(scan, loader, own))
                        : chosen.run(own, loader.sink(0))));
  }

  private static Future<Ok> scatter(Scan scan, Loader loader, Execution own) {
    return LockingRead.run(
        scan,
        own,
        (pass, through) ->
            new Scatter(scan).runEach(pass, position -> through.apply(loader.sink(position))));
  }

  /** Only the connection that has locked tables can read them. */
  private Future<Ok> readPlain(Tokens query, RowSink sink, Execution own) {
    // A view may call a stored function that reads or sets the client's variables.
    Function<Connection, Future<Ok>> read = home -> own.resources().send(query, home, own, sink);
    return execution.transactions().hasLockedTables()
        ? execution.transactions().homeTables().read(reading.settings(), RowAccess.LOCKING, read)
        : read.apply(connections.to(execution.home()));
  }

  /** Where each statement has a snapshot of its own, a server gets one for all its tables. */
  private Future<?> loadTogether(List<GatherInput> left) {
    boolean plainToo = !execution.transactions().hasLockedTables();
    List<GatherInput> inputs =
        left.stream().filter(input -> input.scan() != null || plainToo).toList();
    left.removeIf(input -> input.scan() != null || plainToo);
    int width = inputs.stream().mapToInt(input -> input.source().width()).max().orElse(0) + 1;
    Map<Server, SqlBuilder> statements = new LinkedHashMap<>();
    List<RowSink> sinks = new ArrayList<>();
    for (GatherInput input : inputs) {
      Loader loader = rows.loader(input.source());
      loaded.addAll(input.source().tempTables());
      // A UNION would otherwise convert unlike values to one type.
      String values =
          IntStream.range(0, width)
              .mapToObj(
                  i ->
                      i < input.source().width()
                          ? "CAST(" + Source.label(i) + " AS BINARY)"
                          : "NULL")
              .collect(joining(", "));
      BiConsumer<Server, byte[]> add =
          (server, query) -> {
            String opening = statements.containsKey(server) ? " UNION ALL " : "";
            statements
                .computeIfAbsent(server, ignored -> new SqlBuilder(plan.tokens()))
                .add(opening + "SELECT " + values + ", " + sinks.size() + " FROM (")
                .add(query)
                .add(") AS part");
          };
      Scan scan = input.scan();
      if (scan == null) {
        add.accept(execution.home(), input.source().query(plan.tokens(), List.of()).sql());
        sinks.add(loader.sink(0));
      } else {
        execution.admit(scan);
        for (TableShard part : scan.parts()) {
          add.accept(part.server(), new Scatter(scan).sql(part));
          sinks.add(loader.sink(part.position()));
        }
      }
    }
    return Steps.together(
            statements.entrySet(),
            each -> {
              Connection connection = connections.to(each.getKey());
              Diagnostics raised = new Diagnostics();
              return connections
                  .queryTogether(each.getKey(), each.getValue().build(), dealing(sinks, width))
                  .compose(ok -> raised.noteWarnings(connection, ok, text -> text))
                  .map(
                      ok -> {
                        checkStrictly(ok, raised);
                        return ok;
                      });
            })
        .compose(ignored -> rows.settle());
  }

  /** Hands each row to the sink whose number follows its values. */
  private static RowSink dealing(List<RowSink> sinks, int width) {
    return new RowSink() {
      private RowSink latest = RowSink.DISCARD;

      @Override
      public void row(byte[] row) {
        latest = sinks.get((int) new TextRow(row).number(width));
        latest.row(row);
      }

      @Override
      public @Nullable Future<Void> congestion() {
        return latest.congestion();
      }
    };
  }

  private boolean isReady(Source.Link link) {
    From.Table other = link.other().reference();
    TempTable tempTable = plan.tempTables().get(other);
    return tempTable == null
        ? plan.filteredInHome().containsKey(other)
        : loaded.contains(tempTable) && !carriers(link, tempTable).isEmpty();
  }

  /**
   * The columns in which a temporary table has the other table's values, or their minima and
   * maxima.
   */
  private static List<Column> carriers(Source.Link link, TempTable tempTable) {
    return tempTable.slots().stream()
        .filter(slot -> link.other().column().equals(slot.origin()))
        .map(TempTable.Slot::column)
        .toList();
  }

  /** That the column is among the other table's values, unless those are too many. */
  private Future<Optional<String>> condition(Source.Link link) {
    From.Table other = link.other().reference();
    Column column = link.other().column();
    TempTable tempTable = plan.tempTables().get(other);
    List<Column> carriers = tempTable == null ? List.of(column) : carriers(link, tempTable);
    if (carriers.size() > 1) {
      return Future.succeededFuture(Optional.empty());
    }
    if (tempTable != null && rows.areHeld()) {
      return Future.succeededFuture(
          Optional.of(
              among(link, rows.loaderOf(tempTable).heldValues(tempTable, carriers.get(0)))));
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
    List<String> keys = new ArrayList<>();
    long[] bytes = {0};
    RowSink reader =
        row -> {
          bytes[0] += row.length;
          if (bytes[0] <= MOST_KEY_BYTES) {
            keys.add(ValueCodec.constant(column, new TextRow(row).bytes(0)));
          }
        };
    byte[] query = sql.add(" LIMIT " + (MOST_KEYS + 1)).build();
    return run.session()
        .compose(session -> session.asClient(home -> home.query(query, reader)))
        .map(
            ignored ->
                keys.size() > MOST_KEYS || bytes[0] > MOST_KEY_BYTES
                    ? Optional.empty()
                    : Optional.of(among(link, keys)));
  }

  private static String among(Source.Link link, List<String> keys) {
    return keys.isEmpty() ? "FALSE" : link.columnSql() + " IN (" + String.join(", ", keys) + ")";
  }
}
