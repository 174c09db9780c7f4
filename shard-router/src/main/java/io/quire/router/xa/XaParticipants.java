package io.quire.router.xa;

import static io.quire.router.metadata.MetadataTable.COMMIT_RECORDS;

import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.SupportedVersions;
import io.quire.router.config.Database;
import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.DeploymentId;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataStore;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Where each server of a map keeps its commit records.
 *
 * @param byServer lacks the servers that keep none, and so take no part in commits across servers
 * @param withTable the servers that have a table of commit records, be they this deployment's or
 *     not
 * @param possibleIds the id that each database's participant has or would have, with its server
 * @param refusal why a transaction may not write several servers, or null if it may
 */
public record XaParticipants(
    Map<Server, XaParticipant> byServer,
    Set<Server> withTable,
    Map<Long, Server> possibleIds,
    @Nullable String refusal) {
  /** Home first, so that the choice does not depend on the order of the map. */
  private static final Comparator<Database> PREFERRED =
      Comparator.comparing((Database each) -> !each.label().equals("home"))
          .thenComparing(Database::label);

  /**
   * Makes the commit records that are missing, if the map and the accounts allow commits across
   * servers. Blocks.
   */
  public static XaParticipants establish(ShardMap map, AdminConnections connections) {
    String refusal = obstacle(map, connections);
    if (refusal == null && areNeeded(map)) {
      try {
        create(map, connections);
      } catch (SqlError failure) {
        refusal = COMMIT_RECORDS + " could not be made (" + failure.getMessage() + ")";
      }
    }
    return find(map, connections, refusal);
  }

  /** Changes nothing. Blocks. */
  public static XaParticipants find(ShardMap map, AdminConnections connections) {
    return find(map, connections, obstacle(map, connections));
  }

  /**
   * The databases in which {@link #establish} would keep commit records. Changes nothing. Blocks.
   */
  public static List<Database> planned(ShardMap map, AdminConnections connections) {
    return obstacle(map, connections) == null && areNeeded(map)
        ? chosen(map, keeping(map, connections))
        : List.of();
  }

  public Optional<XaParticipant> of(Server server) {
    return Optional.ofNullable(byServer.get(server));
  }

  public List<Long> ids() {
    return byServer.values().stream().map(XaParticipant::id).toList();
  }

  /** The databases that have a table of commit records. */
  public static List<Database> keeping(ShardMap map, AdminConnections connections) {
    List<Database> found = new ArrayList<>();
    for (Server server : map.servers()) {
      List<Database> own = databasesOn(server, map);
      Set<String> names = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
      names.addAll(
          new Dictionary(connections.to(own.get(0))).databasesWith(COMMIT_RECORDS.toString()));
      own.stream()
          .filter(
              each ->
                  names.contains(each.name())
                      && new MetadataStore(connections.to(each)).has(COMMIT_RECORDS))
          .forEach(found::add);
    }
    return found;
  }

  private static XaParticipants find(
      ShardMap map, AdminConnections connections, @Nullable String refusal) {
    Map<Server, XaParticipant> participants = new HashMap<>();
    Map<Long, Server> possible = new HashMap<>();
    // The commit records are made after the id, so they must be looked for before it.
    List<Database> keeping = keeping(map, connections);
    DeploymentId.find(connections.to(map.home()))
        .ifPresent(
            deployment -> {
              for (Database database : map.databases()) {
                possible.put(
                    XaParticipant.of(deployment, map.home(), database).id(), database.server());
              }
              for (Database database : keeping) {
                participants.putIfAbsent(
                    database.server(), XaParticipant.of(deployment, map.home(), database));
              }
            });
    boolean lacking = areNeeded(map) && participants.size() < map.servers().size();
    return new XaParticipants(
        Map.copyOf(participants),
        keeping.stream().map(Database::server).collect(Collectors.toUnmodifiableSet()),
        Map.copyOf(possible),
        refusal == null && lacking
            ? COMMIT_RECORDS + " has been removed, and a restart of the gateway makes it again"
            : refusal);
  }

  /** Unions are only read, so a map of those alone leaves its servers untouched. */
  public static boolean areNeeded(ShardMap map) {
    return map.tables().values().stream()
        .filter(rule -> rule.method() != TableRule.Method.UNION)
        .flatMap(rule -> rule.physical().stream())
        .anyMatch(table -> !table.database().server().equals(map.home().server()));
  }

  /** With two servers, the sums would be as many as the commit records. */
  public static boolean keepsSums(ShardMap map) {
    return map.servers().size() > 2;
  }

  private static @Nullable String obstacle(ShardMap map, AdminConnections connections) {
    if (map.readOnly()) {
      return "the gateway is read-only";
    }
    if (!map.transactions().allowsCrossServerWrites()) {
      return "the map says cross_server_writes: refuse";
    }
    for (Server server : areNeeded(map) ? map.servers() : List.<Server>of()) {
      AdminConnection connection = connections.to(databasesOn(server, map).get(0));
      String version = connection.value("SELECT @@version");
      if (!SupportedVersions.hasCrashSafeXa(version)) {
        return "%s runs MySQL %s, and XA is not crash-safe before 8.0.30"
            .formatted(map.describe(server), version);
      }
      try {
        connection.execute("XA RECOVER");
      } catch (SqlError failure) {
        if (!SqlError.is(failure, 1227, 1401)) {
          throw failure;
        }
        return "the account for " + map.describe(server) + " lacks XA_RECOVER_ADMIN";
      }
    }
    return null;
  }

  private static void create(ShardMap map, AdminConnections connections) {
    long deployment = DeploymentId.findOrCreate(connections.to(map.home()));
    List<Database> keeping = keeping(map, connections);
    List<XaParticipant> participants =
        chosen(map, keeping).stream()
            .map(database -> XaParticipant.of(deployment, map.home(), database))
            .toList();
    for (XaParticipant participant : participants) {
      AdminConnection connection = connections.to(participant.database());
      new MetadataStore(connection).create(List.of(COMMIT_RECORDS));
      // Inserting a commit record that is there would wait for any branch that was left prepared.
      Set<Long> known =
          connection.rows(participant.digestSql()).stream()
              .map(row -> row.number(0))
              .collect(Collectors.toSet());
      participants.stream()
          .filter(peer -> !peer.equals(participant) && !known.contains(peer.id()))
          .forEach(peer -> connection.execute(participant.insertSql(peer.id())));
      if (keepsSums(map) && connection.rows(participant.sums().digestSql()).isEmpty()) {
        connection.execute(participant.sums().insertSql(XaParticipant.SUM));
      }
    }
  }

  private static List<Database> chosen(ShardMap map, List<Database> keeping) {
    return map.servers().stream()
        .map(
            server ->
                keeping.stream()
                    .filter(each -> each.server().equals(server))
                    .findFirst()
                    .orElse(databasesOn(server, map).get(0)))
        .toList();
  }

  public static List<Database> databasesOn(Server server, ShardMap map) {
    return map.databases().stream()
        .filter(each -> each.server().equals(server))
        .sorted(PREFERRED)
        .toList();
  }
}
