package io.quire.router.fitness;

import io.quire.router.admin.AdminConnections;
import io.quire.router.map.Server;
import io.quire.router.map.ShardMap;
import java.util.ArrayList;
import java.util.List;

/**
 * A grant that an account lacks, or a setting of a server. The texts are whole sentences.
 *
 * @param where the server, with the map's names for its databases
 * @param fatal whether the gateway cannot start or cannot read a table
 */
public record Shortcoming(String where, String lack, String cost, String remedy, boolean fatal) {
  /** Of all servers of a map, home's first. Blocks. */
  public static List<Shortcoming> of(ShardMap map, AdminConnections connections) {
    List<Shortcoming> all = new ArrayList<>();
    for (Server server : map.servers()) {
      Account account = Account.read(map, server, connections);
      all.addAll(new DatabaseNeeds(map, account).unmet());
      all.addAll(new ServerNeeds(map, account).unmet());
    }
    return all;
  }

  @Override
  public String toString() {
    return where + ": " + lack + "\n  Cost: " + cost + "\n  Fix: " + remedy;
  }
}
