package io.quire.control.preflight;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.SupportedVersions;
import io.quire.router.config.Database;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The map's account on one server, and that server's settings.
 *
 * @param where the server, as messages name it
 * @param name as GRANT takes it
 */
record ServerAccount(
    String where,
    String name,
    List<Database> databases,
    Grants grants,
    Map<String, String> settings) {
  static ServerAccount read(ShardMap map, Server server, AdminConnections connections) {
    List<Database> databases =
        map.databases().stream().filter(each -> each.server().equals(server)).toList();
    AdminConnection connection = connections.to(databases.get(0));
    Map<String, String> settings = new HashMap<>();
    connection.rows("SHOW GLOBAL VARIABLES").forEach(row -> settings.put(row.text(0), row.text(1)));
    String user = connection.value("SELECT CURRENT_USER()");
    int at = user.lastIndexOf('@');
    return new ServerAccount(
        map.describe(server),
        SqlBuilder.quoted(user.substring(0, at)) + "@" + SqlBuilder.quoted(user.substring(at + 1)),
        databases,
        new Grants(
            connection.rows("SHOW GRANTS").stream().map(row -> row.text(0)).toList(),
            !"ON".equals(settings.get("partial_revokes")),
            !"0".equals(settings.get("lower_case_table_names"))),
        settings);
  }

  /** Empty if the server has no such variable. */
  String setting(String variable) {
    return settings.getOrDefault(variable, "");
  }

  boolean isOn(String variable) {
    return setting(variable).equals("ON");
  }

  boolean isMariaDb() {
    return SupportedVersions.isMariaDb(setting("version"));
  }

  String grantSql(List<String> privileges, String level) {
    return "GRANT %s ON %s TO %s;".formatted(String.join(", ", privileges), level, name);
  }
}
