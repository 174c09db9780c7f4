package io.quire.gateway.cli;

import static java.util.Objects.requireNonNull;

import io.quire.control.inspect.SchemaLoader;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableStatus;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnections;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;

/** A command that works on one table of a map, or on all. */
abstract class TablesCommand extends MapCommand {
  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "TABLE",
      description =
          "One table of the map, or one physical table such as s0.orders_3. The default is all.")
  @Nullable String table;

  List<TableRule> chosen(ShardMap map) {
    if (table == null) {
      return List.copyOf(map.tables().values());
    }
    TableRule rule = map.tables().get(table);
    List<TableRule> rules =
        rule != null
            ? List.of(rule)
            : map.tables().values().stream()
                .filter(
                    each -> !each.isBroadcast() && each.physical().stream().anyMatch(this::isNamed))
                .toList();
    List<String> meant =
        rules.stream()
            .flatMap(each -> each.physical().stream())
            .filter(this::isNamed)
            .map(PhysicalTable::toString)
            .distinct()
            .toList();
    if (rule == null && meant.size() > 1) {
      throw new ParameterException(
          requireNonNull(spec).commandLine(),
          "Several shards have " + table + ". Name one of: " + String.join(", ", meant));
    }
    if (rules.isEmpty()) {
      throw new ParameterException(
          requireNonNull(spec).commandLine(),
          "The map has no table "
              + table
              + ". Its tables are: "
              + String.join(", ", map.tables().keySet()));
    }
    return rules;
  }

  /** Whether the command is for one physical table alone. */
  boolean isForPhysical(ShardMap map) {
    return table != null && !map.tables().containsKey(table);
  }

  /** Which physical tables of the chosen ones the command is for. */
  Predicate<PhysicalTable> physical(ShardMap map) {
    return isForPhysical(map) ? this::isNamed : each -> true;
  }

  private boolean isNamed(PhysicalTable physical) {
    return physical.toString().equals(table) || physical.name().equals(table);
  }

  /** The chosen tables that exist and have counters turned on. It says why it leaves out others. */
  List<ShardedTable> countable(ShardMap map, AdminConnections connections) {
    List<ShardedTable> tables = new ArrayList<>();
    for (TableStatus finding : SchemaLoader.of(map, connections).examine(chosen(map))) {
      String name = finding.rule().name();
      ShardedTable found = finding.table();
      if (found == null) {
        print(
            name
                + ": skipped: "
                + Objects.requireNonNullElse(finding.obstacle(), "it has not been created yet."));
      } else if (found.isBroadcast()) {
        print(name + ": skipped: a broadcast table needs no counter.");
      } else if (!finding.rule().counter()) {
        print(name + ": skipped: the map says counter: false.");
      } else {
        tables.add(found);
      }
    }
    return tables;
  }
}
