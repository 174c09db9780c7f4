package io.quire.bench;

import java.io.IOException;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * The parts of the benchmark, in the order in which they run. Each leaves the orders as they were.
 */
enum Section {
  PAGES,
  COUNT,
  FILTERED,
  CACHE,
  POINTS,
  STREAMING,
  STALLED,
  GATHERED,
  WRITTEN,
  INSERTS,
  KEYS,
  TRANSACTIONS,
  ORDER,
  CLUSTER,
  CLIENTS,
  STARTUP,
  TRIGGERLESS,
  LOOKUP,
  RELEASE,
  SOAK,
  SNAPSHOT,
  LISTS,
  COUNTERS,
  APPLICATION,
  ORM,
  SYSBENCH,
  ORDER_ENTRY,
  SERVERS,
  MICRO;

  /** Those that run unless some are named. */
  static Set<Section> usual() {
    return EnumSet.complementOf(EnumSet.of(RELEASE, SOAK, SNAPSHOT, MICRO));
  }

  List<Target> measure(Stage stage) throws IOException, InterruptedException, SQLException {
    return switch (this) {
      case PAGES -> PagesAndCounts.measure(stage);
      case COUNT -> PagesAndCounts.measureCount(stage);
      case FILTERED -> PagesAndCounts.measureFiltered(stage);
      case CACHE -> Cached.measure(stage);
      case POINTS -> PointSelects.measure(stage);
      case STREAMING -> Streaming.rate(stage);
      case STALLED -> Streaming.stalled(stage);
      case GATHERED -> Reports.measure(stage);
      case WRITTEN -> Writes.besidePages(stage);
      case INSERTS -> Writes.inserts(stage);
      case KEYS -> Keys.measure(stage);
      case TRANSACTIONS -> Transactions.measure(stage);
      case ORDER -> OrderCost.besideBaseline(stage);
      case CLUSTER -> OrderCost.inACluster(stage);
      case CLIENTS -> List.of(ManyClients.measure(stage));
      case STARTUP -> List.of(StartUp.measure(stage));
      case TRIGGERLESS -> WithoutTriggers.measure(stage);
      case LOOKUP -> LookupCost.measure(stage);
      case RELEASE -> Release.measure(stage);
      case SOAK -> Soak.measure(stage, stage.soak());
      case SNAPSHOT -> OldSnapshot.measure(stage, stage.soak().dividedBy(4));
      case LISTS, COUNTERS, APPLICATION, ORM, SYSBENCH, ORDER_ENTRY, SERVERS, MICRO ->
          measure(stage.settings());
    };
  }

  /** For a section that {@link #needsStage needs no stage}. */
  List<Target> measure(Settings settings) throws IOException, InterruptedException, SQLException {
    return switch (this) {
      case LISTS -> Lists.measure(settings);
      case COUNTERS -> CounterCost.measure(settings);
      case APPLICATION -> ApplicationWork.measure(settings, "application.sql");
      case ORM -> ApplicationWork.measure(settings, "orm.sql");
      case SYSBENCH -> SysbenchLoads.measure(settings);
      case ORDER_ENTRY -> OrderEntry.measure(settings);
      case SERVERS -> ServerScaling.measure(settings);
      case MICRO -> Microbenchmarks.measure(settings.directory(), settings.rounds());
      default -> throw new IllegalStateException(this + " needs the stage");
    };
  }

  /** Whether it uses the orders that are kept both sharded and in one MySQL. */
  boolean needsStage() {
    return compareTo(LISTS) < 0;
  }

  /** Whether its targets are set for {@link Target#FULL_ROWS}. */
  boolean followsRows() {
    return compareTo(APPLICATION) < 0;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
