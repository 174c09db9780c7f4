package io.quire.router.engine;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.Catalog;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.txn.Characteristics;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What one statement runs with. */
public final class Execution {
  /** The strategy of a statement that no plan was made for. */
  public static final String NO_STRATEGY = "None";

  private final Context context;
  private final Catalog catalog;
  private final SessionTransaction transactions;
  private final SessionResources resources;
  private final Diagnostics diagnostics = new Diagnostics();
  private Settings settings;
  private String strategy = NO_STRATEGY;
  private @Nullable Meter meter;
  private Duration staleness = Duration.ZERO;
  private @Nullable ScanPermit permit;

  /** The statement's own, of which this may be a part. */
  private Execution whole = this;

  private @Nullable Scan firstScan;

  // Set for the parts of a statement that has decided what it sees, and has begun to read.
  private @Nullable Visibility visibility;
  private @Nullable Connections connections;

  public Execution(
      Context context,
      Catalog catalog,
      SessionTransaction transactions,
      SessionResources resources,
      Settings settings) {
    this.resources = resources;
    this.context = context;
    this.catalog = catalog;
    this.transactions = transactions;
    this.settings = settings;
  }

  /** For another statement that does a part of this one's work, in the same transaction. */
  public Execution with(Settings others) {
    Execution part = new Execution(context, catalog, transactions, resources, others);
    part.whole = whole;
    part.meter = meter;
    part.permit = permit;
    part.visibility = visibility;
    return part;
  }

  /** For the sources of a gather, which must all see the same. */
  public Execution seeing(Visibility shared) {
    Execution part = with(settings);
    part.visibility = shared;
    return part;
  }

  /** For a part of a read that is already under way on these connections. */
  public Execution on(Connections taken) {
    Execution part = with(settings);
    part.connections = taken;
    return part;
  }

  /** For a further read on the same connections, whose warnings are not the client's. */
  public Execution beside() {
    Execution part = with(settings);
    part.connections = connections;
    return part;
  }

  /** Whether rows go to a gather, which has no use for their columns' definitions. */
  boolean isGathering() {
    return visibility != null;
  }

  /** Whether another operator has settled what it sees, or on which connections. */
  boolean isPartOfARead() {
    return visibility != null || connections != null;
  }

  /** What a read of these tables would see now. */
  public Visibility visibility(Collection<PhysicalTable> tables, RowAccess access) {
    return visibility(tables, false, access);
  }

  /** The same for a read that may also have plain tables. */
  public Visibility visibility(
      Collection<PhysicalTable> tables, boolean readsPlain, RowAccess access) {
    return visibility != null
        ? visibility
        : transactions.reads().visibility(settings, tables, readsPlain, access);
  }

  void takeTurns(ScanPermit shared) {
    permit = shared;
  }

  /**
   * To be called before reading the rows that a query asks of its tables. If those may be many and
   * it is not the query's turn to scan, this throws, and the query is run again when it is.
   */
  public void admit(Scan scan) {
    note(scan);
    if (permit != null && !scan.parts().isEmpty() && !new ShortReads(scan).isShort()) {
      permit.require(scan.parts());
    }
  }

  /** Holds for this statement's own result, and for none of its parts. */
  public void allowStaleness(Duration age) {
    staleness = age;
  }

  /** How old a count may be. */
  public Duration staleness() {
    return staleness;
  }

  /** From here on, operators that run have figures in their descriptions. */
  public void startMeter() {
    meter = new Meter();
  }

  public Future<Ok> run(Operator operator, RowSink sink) {
    CountedRows counted = new CountedRows(sink);
    return measure(operator, counted::rows, () -> operator.run(this, counted));
  }

  /** Runs what stands for an operator. The supplier tells how many rows that gave. */
  public Future<Ok> measure(Operator operator, LongSupplier rows, Supplier<Future<Ok>> run) {
    return meter == null ? run.get() : meter.time(operator, rows, run);
  }

  /** Has the meter count what these connections do during some work. */
  public <T> Future<T> watching(Collection<Connection> used, Supplier<Future<T>> work) {
    return meter == null ? work.get() : meter.watch(used, work);
  }

  public Future<ExplainNode> describe(Operator operator) {
    Meter figures = meter;
    return operator
        .describe(this)
        .map(plain -> figures == null ? plain : figures.annotate(operator, plain));
  }

  /** Runs one statement that reads one server. */
  public <T> Future<T> readOne(
      Server server, Visibility seen, Function<Connection, Future<T>> work) {
    Function<Connection, Future<T>> watched = one -> watching(List.of(one), () -> work.apply(one));
    return connections != null
        ? watched.apply(connections.to(server))
        : transactions.reads().readOne(server, settings, seen, watched);
  }

  /** Reads several servers at once in autocommit, each as if it were the only one. */
  <T> Future<List<T>> readEach(
      Collection<Server> servers, Visibility seen, BiFunction<Server, Connection, Future<T>> work) {
    Supplier<Future<List<T>>> all =
        () ->
            Steps.together(
                servers, server -> readOne(server, seen, one -> work.apply(server, one)));
    return meter == null ? all.get() : meter.inOneRound(all);
  }

  /** For a read of the gateway's own, in UTF-8 and outside the client's transaction. */
  public Execution apart() {
    Settings own =
        new Settings(
            catalog
                .facts()
                .defaults()
                .with("character_set_client", "utf8mb4")
                .with(
                    catalog.facts().isolationVariable(), Isolation.REPEATABLE_READ.variableValue()),
            true,
            new Characteristics(Isolation.REPEATABLE_READ, false));
    return new Execution(context, catalog, transactions.apart(), resources, own);
  }

  /** How the statement is answered, for metrics: its top operator's class, or Home. */
  public String strategy() {
    return strategy;
  }

  /** What the statement has read first of a sharded table, for advice if it was slow. */
  public @Nullable Scan firstScan() {
    return whole.firstScan;
  }

  private void note(Scan scan) {
    if (whole.firstScan == null) {
      whole.firstScan = scan;
    }
  }

  public void noteStrategy(String name) {
    strategy = name;
  }

  public SessionResources resources() {
    return resources;
  }

  public Context context() {
    return context;
  }

  public Catalog catalog() {
    return catalog;
  }

  public SessionTransaction transactions() {
    return transactions;
  }

  public Diagnostics diagnostics() {
    return diagnostics;
  }

  public Settings settings() {
    return settings;
  }

  public Server home() {
    return catalog.map().home().server();
  }

  public boolean hasMode(String sqlMode) {
    return settings.hasMode(sqlMode);
  }

  /** Sets the level of a statement that is a transaction by itself. */
  public void isolate(Isolation isolation) {
    settings =
        new Settings(
            settings
                .variables()
                .with(catalog.facts().isolationVariable(), isolation.variableValue()),
            settings.autocommit(),
            new Characteristics(isolation, settings.characteristics().readOnly()));
  }

  /** Sets {@code collation_connection} for everything that is sent from here on. */
  public void collate(String collation) {
    settings = settings.with(settings.variables().with("collation_connection", collation));
  }

  /** Whether a server that is left to itself would give home's time. */
  public boolean clocksAgree() {
    return transactions.clock().isEveryServers();
  }

  /** Makes NOW() one value, which is home's time, in everything that is sent from here on. */
  public void stopClock() {
    if (settings.variables().get("timestamp") == null) {
      long micros = transactions.clock().now(catalog.facts().clockLead());
      String seconds = BigDecimal.valueOf(micros, 6).toPlainString();
      settings = settings.with(settings.variables().with("timestamp", seconds));
    }
  }

  /** Takes sql_select_limit away from the servers, since it belongs on the merged result. */
  public Limit takeSelectLimit() {
    String value = settings.variables().get("sql_select_limit");
    settings = settings.with(settings.variables().without("sql_select_limit"));
    return value == null
        ? Limit.NONE
        : new Limit(0, new BigInteger(value).min(BigInteger.valueOf(Long.MAX_VALUE)).longValue());
  }

  /** Runs the statements of one read, with the visibility that it was planned for. */
  public <T> Future<T> read(Scan scan, Function<Connections, Future<T>> work) {
    note(scan);
    Function<Connections, Future<T>> watched =
        all -> watching(all.byServer().values(), () -> work.apply(all));
    return connections != null
        ? watched.apply(connections)
        : transactions.reads().read(serversOf(scan), settings, scan.visibility(), watched);
  }

  /** For one statement on each server, whose rows are held back. Null if it must be read again. */
  <T> Future<@Nullable T> readAtOnce(Scan scan, Function<Connections, Future<T>> work) {
    note(scan);
    return isPartOfARead()
        ? Future.succeededFuture()
        : transactions
            .reads()
            .readAtOnce(
                serversOf(scan),
                settings,
                scan.visibility(),
                all -> watching(all.byServer().values(), () -> work.apply(all)));
  }

  /** Whether a read would open snapshots on several servers, for itself alone, and compare them. */
  boolean checksOwnSnapshots(Scan scan) {
    return connections == null
        && visibility == null
        && scan.visibility() == Visibility.SNAPSHOT
        && !scan.table().isUnion()
        && catalog.map().transactions().checksSnapshots()
        && transactions.isPlainAutocommit(settings)
        && serversOf(scan).size() > 1;
  }

  <T> Future<T> readWhileChecking(
      Scan scan, BiFunction<Connections, Future<Boolean>, Future<T>> work) {
    note(scan);
    return transactions
        .reads()
        .readWhileChecking(
            serversOf(scan),
            settings,
            (all, agreed) -> watching(all.byServer().values(), () -> work.apply(all, agreed)));
  }

  private Set<Server> serversOf(Scan scan) {
    Set<Server> servers = new HashSet<>();
    scan.parts().forEach(part -> servers.add(part.server()));
    if (scan.table().isUnion()) {
      servers.add(home());
    }
    return servers;
  }
}
