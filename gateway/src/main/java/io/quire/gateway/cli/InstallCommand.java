package io.quire.gateway.cli;

import io.quire.counter.Counters;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.map.ShardMap;
import picocli.CommandLine.Command;

@Command(name = "install", description = "Add counters to existing tables, while they are in use.")
final class InstallCommand extends TablesCommand {
  @Override
  public Integer call() {
    ShardMap map = readMap();
    return connected(
        connections -> {
          boolean allowed = true;
          for (ShardedTable each : countable(map, connections)) {
            print("Installing the counters of " + each.name());
            allowed &= new Counters(map, this::print).install(each, connections);
          }
          return allowed ? 0 : 1;
        });
  }
}
