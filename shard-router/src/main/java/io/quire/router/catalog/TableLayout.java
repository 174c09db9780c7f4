package io.quire.router.catalog;

import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Where one table's rows lie. Its JSON is a stored format. */
public record TableLayout(
    TableRule.Method method, String key, List<String> bounds, List<Place> places) {
  /**
   * One physical table.
   *
   * @param server its host and port, which are no part of the layout but tell when to look again
   */
  public record Place(String shard, String database, String table, String server) {
    /** Empty if the map lacks its database. The map may have renamed the shard, or its host. */
    public Optional<PhysicalTable> in(ShardMap map) {
      return Stream.concat(
              map.databases().stream().filter(each -> each.label().equals(shard)),
              map.databases().stream()
                  .filter(each -> each.server().endpoint().toString().equals(server)))
          .filter(each -> each.name().equals(database))
          .findFirst()
          .map(each -> new PhysicalTable(each, table));
    }

    List<String> name() {
      return List.of(database, table);
    }

    @Override
    public String toString() {
      return shard + "." + table;
    }
  }

  /** The layout that an entry of the map asks for. */
  public static TableLayout of(TableRule rule) {
    return new TableLayout(
        rule.method(),
        Objects.requireNonNullElse(rule.shardKey(), "").toLowerCase(Locale.ROOT),
        rule.bounds(),
        rule.physical().stream()
            .map(
                table ->
                    new Place(
                        table.database().label(),
                        table.database().name(),
                        table.name(),
                        table.server().endpoint().toString()))
            .toList());
  }

  static TableLayout parse(JsonObject json) {
    JsonArray tables = json.getJsonArray("physical");
    return new TableLayout(
        TableRule.Method.valueOf(json.getString("method")),
        json.getString("key"),
        json.getJsonArray("bounds").stream().map(String::valueOf).toList(),
        IntStream.range(0, tables.size())
            .mapToObj(tables::getJsonArray)
            .map(
                each ->
                    new Place(
                        each.getString(0), each.getString(1), each.getString(2), each.getString(3)))
            .toList());
  }

  JsonObject json() {
    return new JsonObject()
        .put("method", method.name())
        .put("key", key)
        .put("bounds", new JsonArray(bounds))
        .put(
            "physical",
            new JsonArray(
                places.stream()
                    .map(each -> JsonArray.of(each.shard, each.database, each.table, each.server))
                    .toList()));
  }

  /** The entry with this layout in place of its own. Refuses a map that lacks a database of it. */
  TableRule applyTo(TableRule rule, ShardMap map) {
    if (equals(of(rule))) {
      return rule;
    }
    List<PhysicalTable> physical =
        places.stream()
            .map(
                place ->
                    place
                        .in(map)
                        .orElseThrow(
                            () ->
                                rule.lineOf("physical")
                                    .refuse(
                                        "The layout that home records has "
                                            + place
                                            + ", in a database that the map lacks.",
                                        "Put that shard back.")))
            .toList();
    return rule.withLayout(method, placesRows() ? key : null, physical, bounds);
  }

  /** Whether its method decides where a row lives. */
  public boolean placesRows() {
    return !key.isEmpty();
  }

  /** Whether both look for every row in the same table, whatever they call its shard and host. */
  public boolean agreesWith(TableLayout other) {
    return method == other.method
        && key.equals(other.key)
        && bounds.equals(other.bounds)
        && places.size() == other.places.size()
        && (method == TableRule.Method.BROADCAST
            ? missingFrom(other).isEmpty()
            : IntStream.range(0, places.size()).allMatch(matchedInTurn(other)));
  }

  /** Those of its tables that the other does not have. */
  public List<Place> missingFrom(TableLayout other) {
    List<Place> missing = new ArrayList<>(places);
    List<Place> spare = new ArrayList<>(other.places);
    Set<List<String>> repeated = repeatedNames(other);
    missing.removeIf(
        place ->
            spare.stream()
                .filter(each -> same(place, each, repeated))
                .findFirst()
                .map(spare::remove)
                .orElse(false));
    return missing;
  }

  private IntPredicate matchedInTurn(TableLayout other) {
    Set<List<String>> repeated = repeatedNames(other);
    return i -> same(places.get(i), other.places.get(i), repeated);
  }

  /** Where two servers use the same names, the shard or the host must tell which is which. */
  private static boolean same(Place one, Place other, Set<List<String>> repeated) {
    return one.name().equals(other.name())
        && (!repeated.contains(one.name())
            || one.shard.equals(other.shard)
            || one.server.equals(other.server));
  }

  private Set<List<String>> repeatedNames(TableLayout other) {
    Set<List<String>> repeated = new HashSet<>();
    for (TableLayout layout : List.of(this, other)) {
      Set<List<String>> seen = new HashSet<>();
      layout.places.stream()
          .map(Place::name)
          .filter(name -> !seen.add(name))
          .forEach(repeated::add);
    }
    return repeated;
  }
}
