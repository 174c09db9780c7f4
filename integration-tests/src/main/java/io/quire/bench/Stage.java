package io.quire.bench;

import static io.quire.gateway.demo.SampleShop.DATABASE;

import io.quire.gateway.demo.Account;
import io.quire.gateway.demo.OrderLoader;
import io.quire.gateway.demo.SampleServer;
import io.quire.gateway.demo.SampleShop;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * The two sides of every comparison, loaded with the same rows and held in memory.
 *
 * @param quire the gateway in front of the sharded orders
 * @param single the one MySQL that holds them all
 */
record Stage(
    SampleShop shop, Gateways gateways, Account quire, Account single, long rows, int rounds) {
  static Stage prepare(
      SampleShop shop, Gateways gateways, Account quire, SampleServer server, long rows, int rounds)
      throws IOException, SQLException {
    Account single = server.account(DATABASE);
    if (!server.isLoaded()) {
      server.reset(DATABASE);
      OrderLoader.load(single, rows, "Loading the same orders into one MySQL");
      server.markLoaded();
    }
    System.out.println("Reading every table into its buffer pool");
    warm(single, List.of("orders"));
    for (SampleShop.Shard shard : shop.shards()) {
      warm(shard.account(), shard.tables());
    }
    return new Stage(shop, gateways, quire, single, rows, rounds);
  }

  /** Fresh statistics too, so that plans do not depend on whether this run did the loading. */
  private static void warm(Account account, List<String> tables) throws SQLException {
    try (Connection connection = Jdbc.connect(account)) {
      for (String table : tables) {
        Jdbc.query(connection, "ANALYZE TABLE " + table);
        Jdbc.query(connection, "SELECT SUM(amount) FROM " + table);
        Jdbc.query(connection, "SELECT SUM(id) FROM " + table + " FORCE INDEX (by_time)");
      }
    }
  }
}
