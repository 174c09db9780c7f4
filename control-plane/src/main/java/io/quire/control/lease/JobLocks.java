package io.quire.control.lease;

import io.quire.protocol.error.Errors;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.NamedLock;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The named locks in home that show which tables have a running job. A job gets its locks only
 * while it holds {@link Lease#SCHEMA_LOCK}. So whoever holds that one sees jobs end, but none
 * begin.
 */
public final class JobLocks {
  /** How long a job, a start or a command waits for a job of another gateway. */
  public static final int WAIT_SECONDS = 60;

  private JobLocks() {}

  public static NamedLock of(String table) {
    return NamedLock.inDatabase("job on " + table);
  }

  /** Those of these tables that have a running job. */
  public static Set<String> taken(AdminConnection home, Collection<String> tables) {
    List<String> names = List.copyOf(tables);
    String free =
        home.value(
            names.stream()
                .map(table -> ", " + of(table).isFreeSql())
                .collect(Collectors.joining("", "SELECT CONCAT(''", ")")));
    return IntStream.range(0, names.size())
        .filter(i -> free.charAt(i) == '0')
        .mapToObj(names::get)
        .collect(Collectors.toUnmodifiableSet());
  }

  /** Blocks until these tables have no job. The caller has the schema lock. */
  public static void awaitFree(AdminConnection home, Collection<String> tables) {
    for (String table : taken(home, tables)) {
      if (!home.value("SELECT " + of(table).awaitFreeSql(WAIT_SECONDS)).equals("1")) {
        throw Errors.busy("A gateway is changing the table " + table);
      }
    }
  }
}
