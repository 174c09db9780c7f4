package io.quire.bench;

import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** The same 8 physical tables on 8 servers and on 2. */
final class ServerScaling {
  private static final int FEW = 2;
  private static final int MANY = 8;
  private static final int ORDERS = 20_000;
  private static final Duration WARM_UP = Duration.ofSeconds(4);

  private ServerScaling() {}

  static List<Target> measure(Settings settings)
      throws IOException, InterruptedException, SQLException {
    Shop shop = new Shop("", (int) Math.max(200, Math.min(ORDERS, settings.rows())));
    Schema schema =
        new Schema(
            "scaling",
            shop.tables().stream()
                .filter(table -> Set.of("merchants", "users", "orders").contains(table.name()))
                .toList());
    try (Testbed bed = Testbed.start(settings, MANY)) {
      bed.provide(schema, FEW);
      bed.provide(schema, MANY);
      try (Network network = new Network(settings.latency());
          GatewayProcess onFew = bed.serve(schema, FEW, network);
          GatewayProcess onMany = bed.serve(schema, MANY, network);
          Connection single = Jdbc.connect(bed.single(schema));
          Connection few = Jdbc.connectPreparing(onFew.account());
          Connection many = Jdbc.connectPreparing(onMany.account());
          Servers servers = new Servers(bed.shards(schema, MANY), bed.single(schema))) {
        List<Target> targets = new ArrayList<>();
        for (Script script : Script.read("servers.sql", settings)) {
          Trial trial = new Trial(script, shop, new Client(single));
          List<Runner> runners =
              List.of(warmedUp(settings, trial, FEW, few), warmedUp(settings, trial, MANY, many));
          Match.run(settings, servers, script.name(), runners);
          if (script.target() > 0) {
            targets.add(
                Target.atMost(
                    script.name() + ", time on 8 servers over that on 2",
                    script.target(),
                    runners.get(1).over(runners.get(0))));
          }
        }
        return targets;
      }
    }
  }

  private static Runner warmedUp(Settings settings, Trial trial, int servers, Connection connection)
      throws SQLException {
    Client client = new Client(connection);
    trial.resetAll(client);
    Runner runner = trial.runner("on " + servers + " servers", client, true);
    runner.repeat(settings.byRounds(WARM_UP));
    return runner;
  }
}
