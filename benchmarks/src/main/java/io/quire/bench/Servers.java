package io.quire.bench;

import io.quire.counter.store.CounterTable;
import io.quire.gateway.demo.Account;
import io.quire.gateway.demo.SampleShop;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;

/** What the MySQL servers themselves report, asked without a gateway. */
final class Servers implements AutoCloseable {
  private static final String COUNTER_TABLES =
      "SELECT table_name FROM information_schema.columns WHERE table_schema = DATABASE() AND column_name = '"
          + CounterTable.KIND
          + "'";

  private final List<Connection> shards = new ArrayList<>();
  private final List<Connection> all = new ArrayList<>();

  Servers(Stage stage) throws SQLException {
    this(stage.shop().shards().stream().map(SampleShop.Shard::account).toList(), stage.single());
  }

  Servers(List<Account> shardAccounts, Account single) throws SQLException {
    for (Account shard : shardAccounts) {
      shards.add(Jdbc.connect(shard));
    }
    all.addAll(shards);
    all.add(Jdbc.connect(single));
  }

  /** A status variable, added up over all servers. One that they lack gives 0. */
  long status(String name) throws SQLException {
    long sum = 0;
    for (Connection server : all) {
      for (String row : Jdbc.query(server, "SHOW GLOBAL STATUS LIKE '" + name + "'")) {
        sum += Long.parseLong(row.substring(row.indexOf('\t') + 1));
      }
    }
    return sum;
  }

  /** Each shard's answer to a query for one number. */
  LongStream onShards(String sql) throws SQLException {
    LongStream.Builder numbers = LongStream.builder();
    for (Connection shard : shards) {
      numbers.add(Jdbc.number(shard, sql));
    }
    return numbers.build();
  }

  /** The counter's deltas that wait to be folded. */
  long backlog() throws SQLException {
    long deltas = 0;
    for (Connection shard : shards) {
      for (String table : Jdbc.query(shard, COUNTER_TABLES)) {
        deltas += Jdbc.number(shard, "SELECT COUNT(*)" + fromDeltas(table));
      }
    }
    return deltas;
  }

  static String fromDeltas(String counterTable) {
    return " FROM %s WHERE %s >= %s AND %s > 0"
        .formatted(counterTable, CounterTable.KIND, CounterTable.FIRST_DELTA, CounterTable.ID);
  }

  @Override
  public void close() throws SQLException {
    for (Connection server : all) {
      server.close();
    }
  }
}
