package io.quire.router.catalog;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.ViewDefinition;
import io.quire.router.config.ListingRule;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.OwnNames;
import io.quire.router.move.MoveTracker;
import io.quire.router.sequence.Sequences;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The tables at one moment. A statement is planned against one catalog from start to end. */
public final class Catalog {
  private final ShardMap map;
  private final ServerFacts facts;
  private final Supplier<Sequences> sequences;
  private final Supplier<MoveTracker> moves;
  private final UntrustedCounters untrustedCounters;
  private final TrustedLookups trustedLookups;
  private final WritePauses pauses;
  private final long pausesSeen;
  private final Map<String, ShardedTable> tables;
  private final Map<String, String> unavailable;
  private final HomeObjects homeObjects;
  private final Map<String, TableRule> rules = new HashMap<>();
  private final Map<String, ListingRule> listings = new HashMap<>();
  private final Set<String> physicalInHome = new HashSet<>();

  /**
   * Takes tables, and the reasons why others are not served, by their names in the map.
   *
   * @param sequences asked for only when ids are drawn, so that planning needs no server
   * @param moves likewise asked for only by running statements
   */
  public Catalog(
      ShardMap map,
      ServerFacts facts,
      Supplier<Sequences> sequences,
      Supplier<MoveTracker> moves,
      Map<String, ShardedTable> tables,
      Map<String, String> unavailable,
      HomeObjects homeObjects) {
    this(
        map,
        facts,
        sequences,
        moves,
        new UntrustedCounters(),
        new TrustedLookups(),
        new WritePauses(),
        tables,
        unavailable,
        homeObjects);
  }

  private Catalog(
      ShardMap map,
      ServerFacts facts,
      Supplier<Sequences> sequences,
      Supplier<MoveTracker> moves,
      UntrustedCounters untrustedCounters,
      TrustedLookups trustedLookups,
      WritePauses pauses,
      Map<String, ShardedTable> tables,
      Map<String, String> unavailable,
      HomeObjects homeObjects) {
    this.map = map;
    this.untrustedCounters = untrustedCounters;
    this.trustedLookups = trustedLookups;
    this.pauses = pauses;
    this.pausesSeen = pauses.count();
    this.facts = facts;
    this.sequences = sequences;
    this.moves = moves;
    this.tables = new LinkedHashMap<>(tables);
    this.unavailable = Map.copyOf(unavailable);
    this.homeObjects = homeObjects;
    map.listings().forEach((name, rule) -> listings.put(facts.fold(name), rule));
    for (TableRule rule : map.tables().values()) {
      rules.put(facts.fold(rule.name()), rule);

      rule.physical().stream()
          .filter(table -> !rule.isBroadcast() && table.database().isSameAs(map.home()))
          .forEach(table -> physicalInHome.add(facts.fold(table.name())));
    }
  }

  public ShardMap map() {
    return map;
  }

  public ServerFacts facts() {
    return facts;
  }

  public Sequences sequences() {
    return sequences.get();
  }

  public MoveTracker moves() {
    return moves.get();
  }

  /** The same object in every catalog of one map. */
  public UntrustedCounters untrustedCounters() {
    return untrustedCounters;
  }

  /** The same object in every catalog of one map. */
  public TrustedLookups trustedLookups() {
    return trustedLookups;
  }

  /** Those that exist and are served, in the map's order. */
  public Collection<ShardedTable> tables() {
    return tables.values();
  }

  public HomeObjects homeObjects() {
    return homeObjects;
  }

  public ForeignKeys foreignKeys() {
    return homeObjects.foreignKeys();
  }

  /** The view of this name, if it reads sharded tables and is served. */
  public @Nullable ViewDefinition view(TableName table) {
    Map<String, ViewDefinition> views = homeObjects.views().byName();
    return views.isEmpty() || (table.database() != null && !isHome(table.database()))
        ? null
        : views.get(facts.fold(table.name()));
  }

  /** Whether any of these is such a view. */
  public boolean hasView(List<TableName> names) {
    return !homeObjects.views().byName().isEmpty()
        && names.stream().anyMatch(name -> view(name) != null);
  }

  /** Users' triggers on a table of any kind. */
  public TableTriggers triggersOf(String name) {
    return isMapped(name)
        ? table(name).triggers()
        : homeObjects.triggers().getOrDefault(facts.fold(name), TableTriggers.NONE);
  }

  public boolean isHome(String database) {
    return facts.fold(database).equals(facts.fold(map.home().name()));
  }

  /** The listing of this name, if there is one. It is read as a plain table is. */
  public @Nullable ListingRule listing(String name) {
    return listings.get(facts.fold(name));
  }

  /** Whether the map has this name under {@code tables}, so that it is no plain table. */
  public boolean isMapped(String name) {
    return rules.containsKey(facts.fold(name));
  }

  /** Whether home and every shard have all rows of this table, under this name. */
  public boolean isBroadcast(String name) {
    TableRule rule = rules.get(facts.fold(name));
    return rule != null && rule.isBroadcast();
  }

  /** Whether this is a table in home that clients may not name. */
  public boolean isHidden(String name) {
    return OwnNames.isOwn(name) || physicalInHome.contains(facts.fold(name));
  }

  /** The physical tables that lie in home itself, because a shard is the same database. */
  public Set<String> physicalInHome() {
    return physicalInHome;
  }

  /** The entry of a mapped name. */
  public TableRule rule(String name) {
    TableRule rule = rules.get(facts.fold(name));
    if (rule == null) {
      throw Errors.noSuchTable(map.home().name(), name);
    }
    return rule;
  }

  /** Whether a mapped name has a table, served or not. */
  public boolean exists(String name) {
    String mapped = rule(name).name();
    return tables.containsKey(mapped) || unavailable.containsKey(mapped);
  }

  /** The table of a mapped name, or the error that says why there is none. */
  public ShardedTable table(String name) {
    String mapped = rule(name).name();
    String reason = unavailable.get(mapped);
    if (reason != null) {
      throw Errors.tableUnavailable(name, reason);
    }
    ShardedTable table = tables.get(mapped);
    if (table == null) {
      throw Errors.noSuchTable(map.home().name(), name);
    }
    return table;
  }

  /** Also one that is withheld. */
  public @Nullable ShardedTable find(TableRule rule) {
    return tables.get(rule.name());
  }

  /** Whether both say the same of this table. */
  public boolean agreesOn(TableRule rule, Catalog other) {
    return Objects.equals(find(rule), other.find(rule))
        && Objects.equals(unavailable.get(rule.name()), other.unavailable.get(rule.name()));
  }

  public boolean isWithheld(TableRule rule) {
    return unavailable.containsKey(rule.name());
  }

  /** Stops the inserts and updates of a table that were planned with this catalog or an earlier. */
  public void pauseWrites(TableRule rule) {
    pauses.begin(rule.name());
  }

  /** Refuses an insert or update that might break a unique key of which this catalog is unaware. */
  public void requireKeysKnown(ShardedTable table) {
    if (table.hasWritesPaused() || pauses.hasBegunSince(table.name(), pausesSeen)) {
      throw TableErrors.writesPaused(table.name());
    }
  }

  /** This catalog with some tables out of service. */
  public Catalog withholding(Collection<TableRule> withheld, String reason) {
    Map<String, String> reasons = new HashMap<>(unavailable);
    withheld.forEach(rule -> reasons.put(rule.name(), reason));
    return new Catalog(
        map,
        facts,
        sequences,
        moves,
        untrustedCounters,
        trustedLookups,
        pauses,
        tables,
        reasons,
        homeObjects);
  }

  /** This catalog with what a new schema load of some tables found. */
  public Catalog with(List<TableStatus> findings, HomeObjects found) {
    Map<String, ShardedTable> served = new LinkedHashMap<>(tables);
    Map<String, String> reasons = new HashMap<>(unavailable);
    for (TableStatus finding : findings) {
      ShardedTable table = finding.table();
      if (table != null && table.hasWritesPaused()) {
        pauseWrites(finding.rule());
      }
      served.compute(finding.rule().name(), (name, old) -> finding.table());
      reasons.compute(finding.rule().name(), (name, old) -> finding.obstacle());
    }
    return new Catalog(
        map,
        facts,
        sequences,
        moves,
        untrustedCounters,
        trustedLookups,
        pauses,
        served,
        reasons,
        found);
  }
}
