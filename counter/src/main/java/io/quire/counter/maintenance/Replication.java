package io.quire.counter.maintenance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.counter.store.CounterDefinition;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.FingerprintRecords;
import io.quire.counter.store.InstallRecords;
import io.quire.counter.store.InstallRecords.Origin;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.ReplicationChannel;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one server's replication means for its counters. Rows that arrive that way fire no trigger,
 * so a counter is right only if it was installed upstream and its deltas arrive too.
 */
public record Replication(long server, List<ReplicationChannel> channels) {
  static final String NO_TRIGGERS =
      "its server gets rows by replication, which fires no triggers, so install must run on the source. If that has no counter, uninstall this one first";

  private static final String FILTERED =
      "its server's replication filters let its rows through, but not all of its counter";
  private static final String ELSEWHERE =
      "its counter includes writes that another server did not log as rows, and this one may lack";

  /** Blocks. */
  public static Replication of(AdminConnection connection) {
    AdminConnection.Row row = connection.rows("SELECT @@server_id, VERSION()").get(0);
    return new Replication(
        row.number(0), ReplicationChannel.of(connection, row.text(1).contains("MariaDB")));
  }

  /** Why each cannot be believed that cannot, of one server's counters that are ready. Blocks. */
  public static Map<PhysicalTable, String> flaws(
      AdminConnection connection, Collection<PhysicalTable> ready) {
    return ready.isEmpty() ? Map.of() : of(connection).flawsOf(ready, connection);
  }

  Map<PhysicalTable, String> flawsOf(Collection<PhysicalTable> ready, AdminConnection connection) {
    Map<PhysicalTable, String> flaws = new HashMap<>();
    new InstallRecords(connection)
        .origins(ready)
        .forEach(
            (table, origin) -> {
              String flaw = flaw(table, origin);
              if (flaw != null) {
                flaws.put(table, flaw);
              }
            });
    return flaws;
  }

  /** Whether rows may be arriving now. */
  boolean feeds(PhysicalTable table) {
    return carrying(table).anyMatch(ReplicationChannel::running);
  }

  /** That of a counter which is built here and now. */
  Origin origin(PhysicalTable table) {
    return new Origin(server, applied(table), false);
  }

  @Nullable String flaw(PhysicalTable table, Origin origin) {
    if (origin.server() == server) {
      String applied = applied(table);
      return feeds(table) || !(applied.isEmpty() || applied.equals(origin.applied()))
          ? NO_TRIGGERS
          : null;
    }
    if (origin.onlyThere()) {
      return ELSEWHERE;
    }
    List<String> own =
        Stream.concat(
                CounterDefinition.namesOf(table.name()).stream(),
                Stream.of(CounterTables.READY, FingerprintRecords.TABLE, InstallRecords.NAME))
            .toList();
    String database = table.database().name();
    return carrying(table)
            .allMatch(channel -> own.stream().allMatch(name -> channel.carries(database, name)))
        ? null
        : FILTERED;
  }

  /** Changes when a channel that is stopped, as on a promoted replica, has run again. */
  private String applied(PhysicalTable table) {
    String positions = carrying(table).map(ReplicationChannel::applied).collect(joining());
    return positions.isEmpty() ? "" : UUID.nameUUIDFromBytes(positions.getBytes(UTF_8)).toString();
  }

  private Stream<ReplicationChannel> carrying(PhysicalTable table) {
    return channels.stream()
        .filter(channel -> channel.mayCarry(table.database().name(), table.name()));
  }
}
