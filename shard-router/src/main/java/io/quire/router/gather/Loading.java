package io.quire.router.gather;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.router.backend.Connection;
import io.quire.router.catalog.Part;
import io.quire.router.exec.Diagnostics;
import io.quire.router.exec.Execution;
import io.quire.router.exec.Operator;
import io.quire.router.exec.Scan;
import io.quire.router.exec.Scatter;
import io.quire.router.exec.StrictMode;
import io.quire.router.map.Server;
import io.quire.router.schema.Column;
import io.quire.router.sql.From;
import io.quire.router.sql.RowAccess;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.Tokens;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.quire.router.wire.TextRow;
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

/** One run's filling of its temporary tables, from one snapshot on each server. */
final class Loading {
  private static final int MOST_KEYS = 10_000;
  private static final int MOST_KEY_BYTES = 1 << 20;

  private final Gather plan;
  private final Scratch scratch;
  private final Connections connections;
  private final Execution execution;
  private final Execution reading;
  private final Set<Holding> loaded = Collections.newSetFromMap(new IdentityHashMap<>());
  private int warnings;

  Loading(
      Gather plan,
      Scratch scratch,
      Connections connections,
      Execution execution,
      Execution reading) {
    this.plan = plan;
    this.scratch = scratch;
    this.connections = connections;
    this.execution = execution;
    this.reading = reading;
  }

  /** Gives the number of warnings that only the shards raised. */
  Future<Integer> run() {
    List<Feed> left = new ArrayList<>(plan.feeds());
    Future<?> together =
        plan.visibility() == Visibility.PER_STATEMENT
            ? loadTogether(left)
            : Future.succeededFuture();
    return together
        .compose(
            ignored -> Steps.repeat(() -> !left.isEmpty(), () -> load(left.remove(next(left)))))
        .map(ignored -> warnings);
  }

  /** The source that is likely to be smallest, whose keys may then narrow others. */
  private int next(List<Feed> left) {
    Comparator<Source> sooner =
        Comparator.comparing(Source::kind)
            .thenComparing(source -> source.links().stream().noneMatch(this::isReady))
            .thenComparing(source -> source.filters().isEmpty())
            .thenComparing(source -> !source.links().isEmpty())
            .thenComparing(source -> !source.isPlain());
    return IntStream.range(0, left.size())
        .boxed()
        .min(Comparator.comparing(i -> left.get(i).source(), sooner))
        .orElseThrow();
  }

  private Future<?> load(Feed feed) {
    List<String> narrowing = new ArrayList<>();
    Loader loader = new Loader(scratch, feed.source());
    Execution own = reading.on(connections);
    return Steps.inTurn(
            feed.source().links().stream().filter(this::isReady).toList(),
            link -> condition(link).onSuccess(found -> found.ifPresent(narrowing::add)))
        .compose(ignored -> scratch.lendBack(reading.settings().variables()))
        .compose(ignored -> read(feed, narrowing, loader, own))
        .compose(
            ok -> {
              checkStrictly(ok, own.diagnostics());
              // Home evaluates a table's own filters again, and so repeats their warnings.
              if (feed.source().kind() != Source.Kind.ROWS || feed.source().holdings().size() > 1) {
                execution.diagnostics().absorb(own.diagnostics());
                warnings += ok.warnings();
              }
              loaded.addAll(feed.source().holdings());
              return loader.finish();
            });
  }

  /** Home sees only the rows that have passed, so a write would miss the errors of the others. */
  private void checkStrictly(Ok reply, Diagnostics left) {
    if (StrictMode.appliesTo(plan.tokens(), execution)) {
      StrictMode.check(reply, left);
    }
  }

  private Future<Ok> read(Feed feed, List<String> narrowing, Loader loader, Execution own) {
    Source source = feed.source();
    Scan planned = feed.scan();
    if (planned == null) {
      return readPlain(source.query(plan.tokens(), narrowing), loader.sink(0), own);
    }
    Operator operator = requireNonNull(feed.operator());
    Future<Operator> narrowed =
        narrowing.isEmpty()
            ? Future.succeededFuture(operator)
            : Feed.of(source, source.query(plan.tokens(), narrowing), plan.selects(), own)
                .map(again -> new Scatter(requireNonNull(again.scan()).within(planned.parts())));
    return narrowed.compose(
        chosen ->
            own.measure(
                operator,
                loader::rows,
                () ->
                    chosen instanceof Scatter scatter
                        ? scatter.runEach(own, loader::sink)
                        : chosen.run(own, loader.sink(0))));
  }

  /** Only the connection that has locked tables can read them. */
  private Future<Ok> readPlain(Tokens query, RowSink sink, Execution own) {
    // A view may call a stored function that reads or sets the client's variables.
    Function<Connection, Future<Ok>> read = home -> own.belongings().send(query, home, own, sink);
    return execution.transactions().hasLockedTables()
        ? execution.transactions().homeTables().read(reading.settings(), RowAccess.LOCKING, read)
        : read.apply(connections.to(execution.home()));
  }

  /** Where each statement has a snapshot of its own, a server gets one for all its tables. */
  private Future<?> loadTogether(List<Feed> left) {
    boolean plainToo = !execution.transactions().hasLockedTables();
    List<Feed> feeds = left.stream().filter(feed -> feed.scan() != null || plainToo).toList();
    left.removeIf(feed -> feed.scan() != null || plainToo);
    int width = feeds.stream().mapToInt(feed -> feed.source().width()).max().orElse(0) + 1;
    Map<Server, SqlBuilder> statements = new LinkedHashMap<>();
    List<Loader> loaders = new ArrayList<>();
    List<RowSink> sinks = new ArrayList<>();
    for (Feed feed : feeds) {
      Loader loader = new Loader(scratch, feed.source());
      loaders.add(loader);
      loaded.addAll(feed.source().holdings());
      // A UNION would otherwise convert unlike values to one type.
      String values =
          IntStream.range(0, width)
              .mapToObj(
                  i ->
                      i < feed.source().width()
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
      Scan scan = feed.scan();
      if (scan == null) {
        add.accept(execution.home(), feed.source().query(plan.tokens(), List.of()).sql());
        sinks.add(loader.sink(0));
      } else {
        execution.admit(scan);
        for (Part part : scan.parts()) {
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
        .compose(ignored -> Steps.together(loaders, loader -> loader.finish().mapEmpty()));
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
    Holding holding = plan.holdings().get(other);
    return holding == null
        ? plan.filteredInHome().containsKey(other)
        : loaded.contains(holding) && !carriers(link, holding).isEmpty();
  }

  /** The columns in which a holding has the other table's values, or their minima and maxima. */
  private static List<Column> carriers(Source.Link link, Holding holding) {
    return holding.slots().stream()
        .filter(slot -> link.other().column().equals(slot.origin()))
        .map(Holding.Slot::column)
        .toList();
  }

  /** That the column is among the other table's values, unless those are too many. */
  private Future<Optional<String>> condition(Source.Link link) {
    From.Table other = link.other().reference();
    Column column = link.other().column();
    Holding holding = plan.holdings().get(other);
    List<Column> carriers = holding == null ? List.of(column) : carriers(link, holding);
    if (carriers.size() > 1) {
      return Future.succeededFuture(Optional.empty());
    }
    String value =
        Transport.pattern(column)
            .formatted(
                SqlBuilder.quoted(other.alias()) + "." + SqlBuilder.quoted(carriers.get(0).name()));
    SqlBuilder sql = new SqlBuilder(plan.tokens()).add("SELECT DISTINCT " + value + " FROM ");
    if (holding == null) {
      sql.add(requireNonNull(plan.filteredInHome().get(other)));
    } else {
      sql.add(Outline.aliased(holding.name(), other));
    }
    List<String> keys = new ArrayList<>();
    long[] bytes = {0};
    RowSink reader =
        row -> {
          bytes[0] += row.length;
          if (bytes[0] <= MOST_KEY_BYTES) {
            keys.add(Transport.constant(column, new TextRow(row).bytes(0)));
          }
        };
    return scratch
        .asClient(home -> home.query(sql.add(" LIMIT " + (MOST_KEYS + 1)).build(), reader))
        .map(
            ignored ->
                keys.size() > MOST_KEYS || bytes[0] > MOST_KEY_BYTES
                    ? Optional.empty()
                    : Optional.of(
                        keys.isEmpty()
                            ? "FALSE"
                            : link.columnSql() + " IN (" + String.join(", ", keys) + ")"));
  }
}
