package io.quire.control.preflight;

import io.quire.router.catalog.SupportedVersions;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import java.util.ArrayList;
import java.util.List;

/** The global grants and the settings that Quire needs on one server. */
final class ServerNeeds {
  private final ShardMap map;
  private final ServerAccount account;
  private final Grants grants;
  private final List<Violation> found = new ArrayList<>();

  ServerNeeds(ShardMap map, ServerAccount account) {
    this.map = map;
    this.account = account;
    this.grants = account.grants();
  }

  List<Violation> unmet() {
    if (account.databases().contains(map.home())) {
      ofHome();
    }
    int most = Integer.parseInt(account.setting("max_connections"));
    if (most <= map.limits().serverConnections()) {
      add(
          "max_connections is "
              + most
              + ", and one gateway may open "
              + map.limits().serverConnections()
              + " and a few more.",
          "Under load the gateway could take the connections that other applications need.",
          "Lower limits.server_connections in the map, or raise max_connections.");
    }
    if (!map.readOnly()) {
      forWrites();
      forTriggers();
      if (map.servers().size() > 1) {
        forTransactions();
      }
    }
    return found;
  }

  private void ofHome() {
    if (!account.isMariaDb() && !grants.global("SHOW_ROUTINE") && !grants.global("SELECT")) {
      lacks(
          "SHOW_ROUTINE",
          "Routines in home that others defined cannot be read, so statements that use one are refused.");
    }
    if (map.readOnly() && account.isOn("read_only")) {
      add(
          "read_only is on.",
          "The gateway cannot make or change its stub tables and records in home.",
          "Put home on a server that takes writes. The shards may stay on replicas.");
    }
  }

  private void forWrites() {
    if (account.isOn("read_only")) {
      add(
          "read_only is on.",
          "Writes and install fail there.",
          "Name the primary, or give check and serve --read-only.");
    }
    String flush = account.setting("innodb_flush_log_at_trx_commit");
    if (!flush.equals("1")) {
      add(
          "innodb_flush_log_at_trx_commit is " + flush + ".",
          "A power cut can lose acknowledged commits, and leave a commit across servers half done.",
          "SET PERSIST innodb_flush_log_at_trx_commit = 1;");
    }
    if (account.isOn("log_bin") && !account.setting("sync_binlog").equals("1")) {
      add(
          "sync_binlog is " + account.setting("sync_binlog") + ".",
          "A power cut can lose commits from the binary log, and leave a commit across servers half done.",
          "SET PERSIST sync_binlog = 1;");
    }
  }

  private void forTriggers() {
    boolean counts =
        map.tables().values().stream()
            .filter(TableRule::counter)
            .flatMap(rule -> rule.physical().stream())
            .anyMatch(table -> account.databases().contains(table.database()));
    if (counts
        && !account.isMariaDb()
        && !grants.onTable("SELECT", "performance_schema", "metadata_locks")) {
      add(
          "The account lacks SELECT on performance_schema.metadata_locks.",
          "install and uninstall cannot wait for a quiet moment, so a transaction that reads a table and then writes it gets error 1213 more often.",
          account.grantSql(List.of("SELECT"), "performance_schema.metadata_locks"));
    }
    if (counts && account.isMariaDb() && !grants.global("PROCESS")) {
      lacks(
          "PROCESS",
          "On MariaDB nothing else tells of a direct TRUNCATE, so counters and lookup indexes are not used. Answers stay exact.");
    }
    if (!counts || !account.isOn("log_bin")) {
      return;
    }
    if (!account.isOn("log_bin_trust_function_creators") && !grants.global("SUPER")) {
      add(
          "The binary log is on, log_bin_trust_function_creators is off and the account lacks SUPER, so it may not create triggers.",
          "Without triggers there are no counters, which is why counts and deep pages are slower. They stay exact: counts scan the tables, and deep pages probe them.",
          "SET PERSIST log_bin_trust_function_creators = ON; on managed MySQL, set it among the instance's parameters.");
    }
    if (account.setting("binlog_format").equals("STATEMENT")) {
      add(
          "binlog_format is STATEMENT.",
          "Replicas would not get the counters' deltas, so none is folded, and a table is scanned once it has 10,000.",
          "SET PERSIST binlog_format = ROW;");
    }
  }

  private void forTransactions() {
    String version = account.setting("version");
    if (map.transactions().allowsCrossServerWrites()
        && !SupportedVersions.hasCrashSafeXa(version)) {
      add(
          "It runs MySQL " + version + ", whose XA is not crash-safe.",
          "Writes across servers are refused, as under cross_server_writes: refuse, since a crash could leave a commit half done.",
          "Upgrade it to 8.0.30 or later.");
    }
    if (map.transactions().allowsCrossServerWrites()
        && !account.isMariaDb()
        && !grants.global("XA_RECOVER_ADMIN")) {
      lacks(
          "XA_RECOVER_ADMIN",
          "Writes across servers are refused, as under cross_server_writes: refuse, since a commit that a crash left half done could not be finished.");
    }
    if (map.transactions().allowsCrossServerWrites()
        && !account.isMariaDb()
        && !grants.global("REPLICATION CLIENT")) {
      lacks(
          "REPLICATION CLIENT",
          "After a failover the gateway cannot tell whether the new primary is still applying commits. A commit that was cut short then keeps its rows locked, and reads get error 1205 if commits were lost.");
    }
    String slowDeadlocks =
        "A deadlock across servers is not seen exactly. It is guessed after 3 seconds, from innodb_trx or the process list, so a mere wait may be ended too.";
    if (!grants.global("PROCESS")) {
      lacks("PROCESS", slowDeadlocks);
    }
    if (!account.isMariaDb()
        && !grants.onTable("SELECT", "performance_schema", "data_lock_waits")) {
      add(
          "The account lacks SELECT on performance_schema.data_lock_waits.",
          slowDeadlocks,
          account.grantSql(List.of("SELECT"), "performance_schema.data_lock_waits"));
    }
    if (!account.isMariaDb() && !account.isOn("performance_schema")) {
      add(
          "performance_schema is off.",
          slowDeadlocks,
          "Set performance_schema = ON in the server's configuration, and restart it.");
    }
  }

  private void lacks(String privilege, String cost) {
    add("The account lacks " + privilege + ".", cost, account.grantSql(List.of(privilege), "*.*"));
  }

  private void add(String lack, String cost, String remedy) {
    found.add(new Violation(account.where(), lack, cost, remedy, /* fatal= */ false));
  }
}
