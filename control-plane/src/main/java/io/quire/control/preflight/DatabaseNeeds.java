package io.quire.control.preflight;

import static java.util.stream.Collectors.joining;

import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The grants that Quire needs on home and on each shard. */
record DatabaseNeeds(ShardMap map, ServerAccount account) {
  private static final List<String> WRITE = List.of("INSERT", "UPDATE", "DELETE");

  /**
   * Some privileges, and what their lack costs.
   *
   * @param byTable whether grants on each physical table will do
   */
  private record Need(List<String> privileges, boolean byTable, boolean fatal, String cost) {
    static Need essential(String cost, String... privileges) {
      return new Need(List.of(privileges), /* byTable= */ false, /* fatal= */ true, cost);
    }

    static Need useful(String cost, String... privileges) {
      return new Need(List.of(privileges), /* byTable= */ false, /* fatal= */ false, cost);
    }
  }

  List<Violation> unmet() {
    List<Violation> found = new ArrayList<>();
    List<Database> shards = new ArrayList<>(account.databases());
    if (shards.remove(map.home())) {
      ofHome().forEach(need -> found.addAll(unmet(need, List.of(map.home()))));
    }
    ofShards().forEach(need -> found.addAll(unmet(need, shards)));
    return found;
  }

  private List<Need> ofHome() {
    List<Need> needs = new ArrayList<>();
    needs.add(
        Need.essential(
            "The gateway cannot keep its stub tables and records in home, and does not start.",
            "SELECT",
            "INSERT",
            "UPDATE",
            "DELETE",
            "CREATE",
            "DROP"));
    boolean hasUnion =
        map.tables().values().stream().anyMatch(rule -> rule.method() == TableRule.Method.UNION);
    needs.add(
        new Need(
            List.of("CREATE TEMPORARY TABLES"),
            /* byTable= */ false,
            /* fatal= */ hasUnion,
            "Unions cannot be served, and queries that gather rows, such as GROUP BY and joins across shards, fail."));
    needs.add(
        Need.useful(
            "A stub table does not refuse rows that are inserted into it directly, and Quire cannot see triggers in home that name a sharded table.",
            "TRIGGER"));
    needs.add(
        Need.useful(
            "Views in home cannot be read, so statements that use one are refused.", "SHOW VIEW"));
    needs.add(Need.useful("Quire cannot see events in home that name a sharded table.", "EVENT"));
    if (!map.readOnly()) {
      needs.add(
          Need.useful("ALTER TABLE and CREATE INDEX through the gateway fail.", "ALTER", "INDEX"));
      needs.add(
          Need.useful(
              "Clients that send such statements get MySQL's refusal.",
              "LOCK TABLES",
              "REFERENCES",
              "CREATE VIEW",
              "CREATE ROUTINE",
              "ALTER ROUTINE",
              "EXECUTE"));
    }
    return needs;
  }

  private List<Need> ofShards() {
    Need read =
        new Need(
            List.of("SELECT"),
            /* byTable= */ true,
            /* fatal= */ true,
            "Its tables cannot be served.");
    if (map.readOnly()) {
      return List.of(read);
    }
    List<Need> needs = new ArrayList<>(List.of(read));
    needs.add(
        new Need(
            WRITE,
            /* byTable= */ true,
            /* fatal= */ false,
            "Such writes through the gateway fail. For reading alone, give check and serve --read-only."));
    needs.add(
        Need.useful(
            "Schema changes through the gateway fail.", "CREATE", "DROP", "ALTER", "INDEX"));
    if (map.tables().values().stream().anyMatch(TableRule::counter)) {
      needs.add(
          Need.useful(
              "install cannot make counters. Answers stay exact but are slower: counts scan the tables, and deep pages probe them.",
              "SELECT",
              "INSERT",
              "UPDATE",
              "DELETE",
              "CREATE",
              "DROP",
              "TRIGGER"));
    }
    return needs;
  }

  /** Databases that lack the same share one notice. */
  private List<Violation> unmet(Need need, List<Database> databases) {
    Map<List<String>, List<Database>> byLack =
        databases.stream()
            .collect(
                Collectors.groupingBy(
                    database ->
                        need.privileges.stream()
                            .filter(privilege -> !has(privilege, database, need.byTable))
                            .toList(),
                    LinkedHashMap::new,
                    Collectors.toList()));
    byLack.remove(List.<String>of());
    List<Violation> found = new ArrayList<>();
    byLack.forEach(
        (lacking, where) ->
            found.add(
                new Violation(
                    account.where(),
                    "The account lacks %s on %s."
                        .formatted(
                            String.join(", ", lacking),
                            where.stream().map(Database::name).collect(joining(", "))),
                    need.cost,
                    where.stream()
                        .map(
                            database ->
                                account.grantSql(
                                    lacking, account.grants().levelOf(database.name())))
                        .distinct()
                        .collect(joining(" ")),
                    need.fatal)));
    return found;
  }

  private boolean has(String privilege, Database database, boolean byTable) {
    Grants grants = account.grants();
    return grants.onDatabase(privilege, database.name())
        || (byTable
            && map.tables().values().stream()
                .flatMap(rule -> rule.physical().stream())
                .filter(table -> table.database().equals(database))
                .allMatch(table -> grants.onTable(privilege, database.name(), table.name())));
  }
}
