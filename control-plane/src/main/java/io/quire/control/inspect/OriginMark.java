package io.quire.control.inspect;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;

/**
 * Words in the comment of a table's first physical table, which outlast uninstall. Without them a
 * table with global ids would come back as an adopted one, and its ids would start to repeat.
 */
public final class OriginMark {
  static final String TEXT = "[quire: global ids]";

  private OriginMark() {}

  public static boolean isAbsent(TableRule rule, AdminConnections connections) {
    return rule.shardKey() == null || !comment(rule.physical().get(0), connections).contains(TEXT);
  }

  static void leave(TableRule rule, AdminConnections connections) {
    PhysicalTable first = rule.physical().get(0);
    if (isAbsent(rule, connections)) {
      String comment = (comment(first, connections) + " " + TEXT).strip();
      // A comment takes only a quoted string. These connections always read backslashes as escapes.
      new LockRetryingDdl(connections.to(first.database()), first.name())
          .execute(
              "ALTER TABLE %s COMMENT '%s'"
                  .formatted(
                      SqlBuilder.quoted(first.name()),
                      comment.replace("\\", "\\\\").replace("'", "''")));
    }
  }

  private static String comment(PhysicalTable table, AdminConnections connections) {
    return new Dictionary(connections.to(table.database())).comment(table.name());
  }
}
