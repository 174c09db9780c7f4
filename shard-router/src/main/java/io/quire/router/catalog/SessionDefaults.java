package io.quire.router.catalog;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.router.backend.Variables;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The variables that a session starts with on home, as its globals and {@code init_connect} leave
 * them. Every server connection is given them, so that no other server's own can change an answer.
 * Those for tuning stay each server's own, as do the steps in which it numbers rows.
 *
 * @param own for the gateway's own reads and for listings
 * @param clients the same, with the limits and habits that home has for clients
 * @param chains whether COMMIT and ROLLBACK start a new transaction unless told not to
 */
public record SessionDefaults(Variables own, Variables clients, boolean chains) {
  private static final String UNLIMITED = "18446744073709551615";

  /** The gateway reads these itself. */
  private static final Set<String> KNOWN =
      Set.of(
          "sql_mode time_zone div_precision_increment max_sort_length lc_time_names default_week_format"
              .split(" "));

  /** A session takes these from its login, which says nothing of home's. */
  private static final Set<String> CHARSETS =
      Set.of("character_set_client character_set_results collation_connection".split(" "));

  /** What gives SQL its meaning, with MySQL's own defaults. */
  private static final Map<String, String> MEANING =
      Map.of(
          "block_encryption_mode", "aes-128-ecb",
          "cte_max_recursion_depth", "1000",
          "default_collation_for_utf8mb4", "utf8mb4_0900_ai_ci",
          "group_concat_max_len", "1024",
          "max_points_in_geometry", "65536",
          "windowing_use_high_precision", "1");

  /** What would cut, refuse or reword the gateway's own SQL, with values that do not. */
  private static final Map<String, String> FOR_CLIENTS =
      Map.ofEntries(
          Map.entry("foreign_key_checks", "1"),
          Map.entry("lc_messages", "en_US"),
          Map.entry("max_error_count", "1024"),
          Map.entry("max_execution_time", "0"),
          Map.entry("max_join_size", UNLIMITED),
          Map.entry("max_statement_time", "0.000000"),
          Map.entry("sql_big_selects", "1"),
          Map.entry("sql_notes", "1"),
          Map.entry("sql_quote_show_create", "1"),
          Map.entry("sql_safe_updates", "0"),
          Map.entry("sql_select_limit", UNLIMITED),
          Map.entry("sql_warnings", "0"),
          Map.entry("unique_checks", "1"));

  /** Home's value suits everyone. */
  private static final Set<String> SHARED =
      Set.of(
          ("default_storage_engine default_tmp_storage_engine explicit_defaults_for_timestamp information_schema_stats_expiry"
                  + " innodb_lock_wait_timeout innodb_strict_mode innodb_table_locks lock_wait_timeout"
                  + " show_gipk_in_create_table_and_information_schema sql_generate_invisible_primary_key wait_timeout")
              .split(" "));

  /**
   * Blocks.
   *
   * @param prefix how the names of a transaction's characteristics start on these servers
   */
  static SessionDefaults read(Vertx vertx, ShardMap map, String prefix) {
    Map<String, String> home = ofHome(vertx, map, prefix);
    Map<String, String> baseline = new HashMap<>(MEANING);
    baseline.putAll(FOR_CLIENTS);
    baseline.keySet().retainAll(home.keySet());
    SHARED.stream().filter(home::containsKey).forEach(name -> baseline.put(name, home.get(name)));
    // It would make IS NULL find a row in the wrong table.
    baseline.put("sql_auto_is_null", "0");
    for (List<Database> together :
        map.databases().stream().collect(Collectors.groupingBy(Database::server)).values()) {
      try (AdminConnection server = AdminConnection.open(vertx, together.get(0))) {
        keepSettable(baseline, server);
      }
    }

    // A merge may leave a server's last table unread for as long as the others take, and a
    // ROLLBACK that chains would leave the next client's write in a transaction nobody commits.
    Variables own =
        Variables.over(baseline)
            .with("autocommit", "1")
            .with(prefix + "read_only", "0")
            .with("net_write_timeout", "86400")
            .with("completion_type", "NO_CHAIN");
    own = withHomes(own, home, union(KNOWN, CHARSETS, Set.of(prefix + "isolation")));
    own = withHomes(own, home, differing(MEANING, baseline, home));
    Variables clients = withHomes(own, home, Set.of("autocommit", prefix + "read_only"));
    return new SessionDefaults(
        own,
        withHomes(clients, home, differing(FOR_CLIENTS, baseline, home)),
        "CHAIN".equals(home.get("completion_type")));
  }

  private static Map<String, String> ofHome(Vertx vertx, ShardMap map, String prefix) {
    Set<String> wanted =
        union(
            KNOWN,
            CHARSETS,
            MEANING.keySet(),
            FOR_CLIENTS.keySet(),
            SHARED,
            Set.of("autocommit", "completion_type", prefix + "isolation", prefix + "read_only"));
    List<String> names = new ArrayList<>();
    try (AdminConnection home = AdminConnection.open(vertx, map.home())) {
      home.rows("SHOW VARIABLES").stream()
          .map(row -> row.text(0))
          .filter(wanted::contains)
          .forEach(names::add);
    }
    try (AdminConnection fresh = AdminConnection.openAsItIs(vertx, map.home())) {
      AdminConnection.Row row =
          fresh
              .rows(
                  names.stream()
                      .map(name -> (CHARSETS.contains(name) ? "global." : "session.") + name)
                      .map(name -> "CAST(@@" + name + " AS CHAR)")
                      .collect(Collectors.joining(", ", "SELECT ", " LIMIT 1")))
              .get(0);
      Map<String, String> values = new HashMap<>();
      for (int i = 0; i < names.size(); i++) {
        // MariaDB shows switches as words.
        String value = row.text(i);
        values.put(names.get(i), value.equals("ON") ? "1" : value.equals("OFF") ? "0" : value);
      }
      values.values().removeIf(String::isEmpty);
      values.putIfAbsent("sql_mode", "");
      return values;
    }
  }

  /** Another version may lack a variable, or keep it for mightier accounts. */
  private static void keepSettable(Map<String, String> baseline, AdminConnection server) {
    if (!canSet(baseline, server)) {
      baseline.entrySet().removeIf(each -> !canSet(Map.ofEntries(each), server));
    }
  }

  private static boolean canSet(Map<String, String> values, AdminConnection server) {
    try {
      server.execute(Variables.over(values).setSql());
      return true;
    } catch (SqlError refusal) {
      // Unknown variable, no privilege, only global, read-only, wrong value.
      if (SqlError.is(refusal, 1193, 1227, 1229, 1238, 1231)) {
        return false;
      }
      throw refusal;
    }
  }

  private static Set<String> differing(
      Map<String, String> kind, Map<String, String> baseline, Map<String, String> home) {
    return kind.keySet().stream()
        .filter(
            name -> baseline.containsKey(name) && !Objects.equals(kind.get(name), home.get(name)))
        .collect(Collectors.toSet());
  }

  private static Variables withHomes(Variables start, Map<String, String> home, Set<String> names) {
    Variables variables = start;
    for (String name : names) {
      variables = variables.with(name, requireNonNull(home.get(name)));
    }
    return variables;
  }

  @SafeVarargs
  private static Set<String> union(Set<String>... sets) {
    Set<String> all = new HashSet<>();
    for (Set<String> set : sets) {
      all.addAll(set);
    }
    return all;
  }
}
