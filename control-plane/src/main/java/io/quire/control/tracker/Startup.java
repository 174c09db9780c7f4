package io.quire.control.tracker;

import static java.util.Objects.requireNonNull;

import io.quire.control.inspect.Advice;
import io.quire.control.inspect.SchemaLoader;
import io.quire.control.lease.JobLocks;
import io.quire.control.lease.Lease;
import io.quire.control.lease.SchemaChangePublisher;
import io.quire.control.lease.SchemaEvent.Phase;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.catalog.TableLayout;
import io.quire.router.catalog.TableStatus;
import io.quire.router.catalog.Topology;
import io.quire.router.catalog.TopologyStore;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes a map into service, at a start or a reload: {@link #validate}, which writes nothing, then
 * {@link #join} and {@link #publish}. It holds the schema lock until its connections close. Calls
 * block.
 */
public final class Startup {
  private static final Logger LOG = LoggerFactory.getLogger(Startup.class);

  private final AdminConnections connections;
  private final AdminConnection home;
  private final ServerFacts facts;
  private final ShardMap map;
  private final SchemaLoader loader;
  private List<TableStatus> findings = List.of();

  /** Refuses a map whose servers cannot be reached, or cannot work as one. */
  public Startup(ShardMap wanted, AdminConnections connections) {
    this.connections = connections;
    SchemaLoader first = SchemaLoader.of(wanted, connections);
    this.facts = first.servers();
    first.excludeOthers();
    this.home = connections.to(wanted.home());
    Topology recorded = new TopologyStore(home).read(wanted.tables().keySet());
    this.map = recorded.with(wanted.tables().values()).applyTo(wanted);
    this.loader = SchemaLoader.of(map, connections);
  }

  /** The map to serve, with the layouts that home will have once it is published. */
  public ShardMap map() {
    return map;
  }

  public AdminConnection home() {
    return home;
  }

  ServerFacts facts() {
    return facts;
  }

  /** Fills a new catalog, or refuses a map that disagrees with the servers. */
  public void validate(LiveCatalog catalog) {
    Set<String> changing = changingTables(catalog.lease());
    findings =
        loader.examine(
            map.tables().values().stream()
                .filter(rule -> !changing.contains(rule.name()))
                .toList());
    requireRowsWellPlaced(changing);
    HomeObjects objects = loader.homeObjects();
    catalog.update(old -> old.with(findings, objects));
    // Their physical tables are in flux, so they are served as their jobs announce.
    map.tables().values().stream()
        .filter(rule -> changing.contains(rule.name()))
        .forEach(catalog.listener()::follow);
    catalog.listener().findUnlisted(home);
    // A record that a newer release wrote is refused.
    new MetadataStore(home)
        .read(
            MetadataTable.IDS,
            "1",
            MetadataTable.IDS.where(withGlobalIds().stream().map(TableRule::name).toList()));
  }

  /** Refuses a gateway that cannot run beside the others. Closing the catalog undoes it. */
  public void join(LiveCatalog catalog) {
    catalog.lease().requireNoOlderGateways(connections);
    catalog.lease().begin(connections, catalog.listener());
  }

  /**
   * Gives home the new topology. The caller must have done all else that can fail. If this fails,
   * the other gateways go on as they were.
   */
  public void publish(LiveCatalog catalog) {
    withGlobalIds().forEach(rule -> catalog.current().sequences().catchUp(rule, connections));
    SchemaChangePublisher publisher = catalog.lease().publisher(connections);
    Topology recorded = loader.recorded();
    List<TableRule> moved =
        existing(finding -> publisher.hasAudience() && recorded.differs(finding.rule()));
    List<TableRule> added =
        existing(
            finding ->
                !moved.contains(finding.rule())
                    && (finding.needsStub() || recorded.layoutOf(finding.rule().name()) == null));
    try {
      publisher.announce(added, Phase.BEGUN);
      // Gateways with the old map must stop writing before the rows are checked for the last time.
      publisher.announce(moved, Phase.WITHHELD);
      loader.examine(moved);
      loader.settle(findings);
    } finally {
      announceEnd(publisher, Stream.concat(added.stream(), moved.stream()).toList());
    }
    catalog.current().tables().stream()
        .flatMap(table -> Advice.onChange(table).stream())
        .forEach(LOG::warn);
  }

  /** Those with a running job. It waits for the jobs that this map would change something under. */
  private Set<String> changingTables(Lease lease) {
    Set<String> changing = lease.beginReading(home);
    if (changing.isEmpty()) {
      return changing;
    }
    Topology recorded = new TopologyStore(home).read(map.tables().keySet());
    // A job locks every union that its own map has over its table, so any other union is new.
    List<String> awaited =
        map.tables().values().stream()
            .filter(
                rule ->
                    recorded.differs(rule)
                        || (rule.method() == TableRule.Method.UNION
                            && !changing.contains(rule.name())))
            .flatMap(rule -> map.sharing(rule).stream())
            .map(TableRule::name)
            .toList();
    JobLocks.awaitFree(home, awaited);
    return lease.beginReading(home);
  }

  /** A job's notice says how a table is defined, but not that this map's hosts have its rows. */
  private void requireRowsWellPlaced(Set<String> changing) {
    Topology recorded = new TopologyStore(home).read(changing);
    List<TableRule> elsewhere =
        map.tables().values().stream()
            .filter(rule -> rule.shardKey() != null && recorded.layoutOf(rule.name()) != null)
            .filter(rule -> !TableLayout.of(rule).equals(recorded.layoutOf(rule.name())))
            .toList();
    if (!elsewhere.isEmpty()) {
      SchemaLoader.of(map, connections).examine(elsewhere);
    }
  }

  /** Without this notice the others read the tables again once the schema lock is free. */
  private static void announceEnd(SchemaChangePublisher publisher, List<TableRule> rules) {
    try {
      publisher.announce(rules, Phase.SETTLED);
    } catch (SqlError failure) {
      LOG.debug("The other gateways must find out by themselves", failure);
    }
  }

  private List<TableRule> withGlobalIds() {
    return existing(finding -> requireNonNull(finding.table()).globalId() != null);
  }

  private List<TableRule> existing(Predicate<TableStatus> test) {
    return findings.stream()
        .filter(finding -> finding.table() != null)
        .filter(test)
        .map(TableStatus::rule)
        .toList();
  }
}
