package io.quire.gateway.cli;

import static java.util.Objects.requireNonNull;

import io.quire.control.inspect.Advice;
import io.quire.counter.lookup.Lookups;
import io.quire.counter.maintenance.Counters;
import io.quire.counter.maintenance.InstallScript;
import io.quire.counter.maintenance.Throttle;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "install",
    description = "Add counters and lookup indexes to existing tables, while they are in use.")
final class InstallCommand extends TablesCommand {
  @Mixin ThrottleOption option = new ThrottleOption();

  @Option(
      names = "--print",
      description = "Print the tables and triggers that it would make, as SQL, and change nothing.")
  boolean script;

  /** In a script, all else is a comment. */
  @Override
  void print(String line) {
    super.print(script ? "-- " + line.replaceAll("\\R", " ") : line);
  }

  @Override
  public Integer call() {
    ShardMap map = readMap();
    Throttle throttle = option.throttle(requireNonNull(spec));
    if (script) {
      return connected(
          connections -> {
            InstallScript sql = new InstallScript(map, connections, super::print);
            countable(map, connections).forEach(each -> sql.add(each, physical(map)));
            chosen(map).forEach(rule -> sql.add(Lookups.script(rule, physical(map), connections)));
            return 0;
          });
    }
    return connected(
        connections -> {
          boolean allowed = true;
          for (ShardedTable each : countable(map, connections)) {
            print("Installing the counters of " + each.name());
            allowed &=
                new Counters(map, this::print, throttle).install(each, physical(map), connections);
            Advice.on(each).forEach(this::print);
          }
          for (TableRule rule : chosen(map)) {
            allowed &=
                new Lookups(map, this::print, throttle).install(rule, physical(map), connections);
          }
          return allowed ? 0 : 1;
        });
  }
}
