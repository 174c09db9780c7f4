package io.quire.router.exec;

import static java.util.Objects.requireNonNull;

import io.quire.router.catalog.Catalog;
import io.quire.router.map.Server;
import io.quire.router.sql.Limit;
import io.quire.router.txn.Characteristics;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Transactions;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** What one statement runs with. */
public final class Execution {
  private final Context context;
  private final Catalog catalog;
  private final Transactions transactions;
  private final Belongings belongings;
  private final Diagnostics diagnostics = new Diagnostics();
  private Settings settings;

  public Execution(
      Context context,
      Catalog catalog,
      Transactions transactions,
      Belongings belongings,
      Settings settings) {
    this.belongings = belongings;
    this.context = context;
    this.catalog = catalog;
    this.transactions = transactions;
    this.settings = settings;
  }

  /** For another statement that does a part of this one's work, in the same transaction. */
  public Execution with(Settings others) {
    return new Execution(context, catalog, transactions, belongings, others);
  }

  /** For a read of the gateway's own, in UTF-8 and outside the client's transaction. */
  public Execution apart() {
    Settings own =
        new Settings(
            catalog
                .facts()
                .defaults()
                .with("character_set_client", "utf8mb4")
                .with(
                    catalog.facts().isolationVariable(), Isolation.REPEATABLE_READ.variableValue()),
            true,
            new Characteristics(Isolation.REPEATABLE_READ, false));
    return new Execution(context, catalog, transactions.apart(), belongings, own);
  }

  public Belongings belongings() {
    return belongings;
  }

  public Context context() {
    return context;
  }

  public Catalog catalog() {
    return catalog;
  }

  public Transactions transactions() {
    return transactions;
  }

  public Diagnostics diagnostics() {
    return diagnostics;
  }

  public Settings settings() {
    return settings;
  }

  public Server home() {
    return catalog.map().home().server();
  }

  public boolean hasMode(String sqlMode) {
    return List.of(requireNonNull(settings.variables().get("sql_mode")).split(","))
        .contains(sqlMode);
  }

  /** Makes NOW() one value in everything that is sent from here on. */
  public void stopClock() {
    if (settings.variables().get("timestamp") == null) {
      Instant now = Instant.now();
      String seconds =
          BigDecimal.valueOf(now.getNano() / 1000, 6)
              .add(BigDecimal.valueOf(now.getEpochSecond()))
              .toPlainString();
      settings = settings.with(settings.variables().with("timestamp", seconds));
    }
  }

  /** Takes sql_select_limit away from the servers, since it belongs on the merged result. */
  public Limit takeSelectLimit() {
    String value = settings.variables().get("sql_select_limit");
    settings = settings.with(settings.variables().without("sql_select_limit"));
    return value == null
        ? Limit.NONE
        : new Limit(0, new BigInteger(value).min(BigInteger.valueOf(Long.MAX_VALUE)).longValue());
  }

  /** Runs the statements of one read, with the visibility that it was planned for. */
  public <T> Future<T> read(Scan scan, Function<Connections, Future<T>> work) {
    Set<Server> servers = new HashSet<>();
    scan.parts().forEach(part -> servers.add(part.server()));
    if (scan.table().isUnion()) {
      servers.add(home());
    }
    return transactions.read(servers, settings, scan.visibility(), work);
  }
}
