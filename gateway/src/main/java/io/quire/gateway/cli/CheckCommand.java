package io.quire.gateway.cli;

import io.quire.counter.Counters;
import io.quire.pager.listing.StoredListings;
import io.quire.router.admin.AdminConnections;
import io.quire.router.catalog.Advice;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.Survey;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.ShardMap;
import io.quire.router.map.TableRule;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;

@Command(
    name = "check",
    description =
        "Hold the map against the servers and say what serve would create. Changes nothing.")
final class CheckCommand extends MapCommand {
  @Override
  public Integer call() {
    ShardMap map = readMap();

    return connected(
        connections -> {
          Survey survey = Survey.of(map, connections);
          print(
              "Reached all "
                  + map.databases().size()
                  + " databases. Home runs "
                  + survey.servers().version()
                  + ".");
          List<Survey.Finding> findings = survey.examine(map.tables().values());
          findings.forEach(finding -> describe(finding, connections));
          StoredListings listings = new StoredListings(map, connections.to(map.home()));
          listings.check(survey.servers());
          listings.describe().forEach(this::print);
          survey
              .homeObjects()
              .misled()
              .forEach(
                  object ->
                      print(
                          "Home has "
                              + object
                              + ". "
                              + object.danger()
                              + " The gateway refuses statements that would do so."));
          boolean sound = findings.stream().allMatch(finding -> finding.obstacle() == null);
          boolean settled =
              findings.stream()
                  .map(Survey.Finding::table)
                  .allMatch(table -> table == null || table.change() == null);
          print(
              !sound
                  ? "Some tables cannot be served; see above."
                  : settled ? "The map is sound." : "A change is unfinished; see above.");
          return sound && settled ? 0 : 1;
        });
  }

  private void describe(Survey.Finding finding, AdminConnections connections) {
    TableRule rule = finding.rule();
    ShardedTable table = finding.table();
    if (table == null) {
      String physical =
          rule.physical().stream().map(PhysicalTable::toString).collect(Collectors.joining(", "));
      print(
          rule.name()
              + ": "
              + Objects.requireNonNullElse(
                  finding.obstacle(),
                  "not created yet. CREATE TABLE through the gateway makes " + physical + "."));
      return;
    }
    if (table.isBroadcast()) {
      print(
          rule.name()
              + ": "
              + table.parts().size()
              + (table.adopted() ? " adopted" : "")
              + (table.change() == null ? " identical copies." : " copies."));
      Advice.on(table).forEach(this::print);
      return;
    }
    long counted = Counters.countedParts(table, connections);
    print(
        rule.name()
            + ": "
            + table.parts().size()
            + (table.adopted() ? " adopted" : "")
            + " physical tables, "
            + counted
            + " with a counter."
            + (rule.counter() && counted < table.parts().size()
                ? " The others are scanned until you run install."
                : ""));
    if (finding.needsShell()) {
      print(
          rule.name()
              + ": serve would create an empty table of this name in home, and a row for it in _quire_tables.");
    }
    Counters.outdated(table, connections).forEach(this::print);
    Advice.on(table).forEach(this::print);
  }
}
