package io.quire.control.preflight;

import io.quire.router.config.Server;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.xa.XaParticipants;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A grant that an account lacks, or a setting of a server. The texts are whole sentences.
 *
 * @param where the server, with the map's names for its databases
 * @param fatal whether the gateway cannot start or cannot read a table
 */
public record Violation(String where, String lack, String cost, String remedy, boolean fatal) {
  /** Of all servers of a map, home's first. Blocks. */
  public static List<Violation> of(ShardMap map, AdminConnections connections) {
    List<Violation> all = new ArrayList<>();
    for (Server server : map.servers()) {
      ServerAccount account = ServerAccount.read(map, server, connections);
      all.addAll(new DatabaseNeeds(map, account).unmet());
      all.addAll(new ServerNeeds(map, account).unmet());
    }
    if (map.readOnly() && map.transactions().checksSnapshots() && map.servers().size() > 1) {
      all.addAll(ofCommitRecords(map, connections));
    }
    return all;
  }

  /**
   * Commit records that are hidden from the account look just like commit records that no gateway
   * has made.
   */
  private static List<Violation> ofCommitRecords(ShardMap map, AdminConnections connections) {
    XaParticipants participants = XaParticipants.find(map, connections);
    String lacking =
        map.servers().stream()
            .filter(server -> participants.of(server).isEmpty())
            .map(map::describe)
            .collect(Collectors.joining(", "));
    return lacking.isEmpty()
        ? List.of()
        : List.of(
            new Violation(
                lacking,
                "No marks of commits across servers were found. A read-only gateway checks snapshots only if it can read those of the gateways that write.",
                "Reads of several servers are refused where the marks belong to another home, and may see half a commit where the account cannot see them. If no gateway commits across servers, nothing is lost.",
                "Beside gateways that write, give this map their home, and its accounts SELECT on "
                    + MetadataTable.COMMIT_RECORDS
                    + " in each database that has one. Otherwise, snapshot: per_server in the map ends this notice.",
                /* fatal= */ false));
  }

  @Override
  public String toString() {
    return where + ": " + lack + "\n  Cost: " + cost + "\n  Fix: " + remedy;
  }
}
