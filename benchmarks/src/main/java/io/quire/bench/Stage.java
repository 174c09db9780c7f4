package io.quire.bench;

import io.quire.gateway.demo.Account;
import io.quire.gateway.demo.SampleShop;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The two sides of every comparison, loaded with the same rows and held in memory.
 *
 * @param gateway the gateway in front of the sharded orders
 * @param single the one MySQL that holds them all
 * @param directory where logs and other files of the run go
 * @param soak how long the mixed load lasts
 * @param baseline the jar of another release, to compare with
 */
record Stage(
    Gateways gateways,
    GatewayProcess gateway,
    Account single,
    Path directory,
    Path chart,
    int rounds,
    Duration soak,
    @Nullable Path baseline) {
  static final int USUAL_ROUNDS = 15;

  SampleShop shop() {
    return gateways.shop();
  }

  Account quire() {
    return gateway.account();
  }

  long rows() {
    return gateways.rows();
  }

  OrderTable orders() {
    return OrderTable.orders(rows());
  }

  Settings settings() {
    return new Settings(directory, rows(), rounds, gateways.jvmOptions());
  }

  Duration scaled(Duration full) {
    return settings().scaled(full);
  }

  int longRounds() {
    return settings().longRounds();
  }
}
