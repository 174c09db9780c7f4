package io.quire.it.lookup;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** What EXPLAIN tells of a statement on a table whose physical tables are t_0 to t_7. */
final class LookupPlans {
  private static final Pattern TABLE = Pattern.compile("s[01]\\.t_\\d");

  private LookupPlans() {}

  /** How many physical tables it goes to. */
  static long asked(Client client, String sql) {
    return TABLE.matcher(client.plan(sql)).results().map(MatchResult::group).distinct().count();
  }

  static void awaitAsked(Client client, String sql, long tables) {
    Await.until(sql + " goes to " + tables + " tables", () -> asked(client, sql) == tables);
  }
}
