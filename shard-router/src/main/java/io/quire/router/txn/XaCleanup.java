package io.quire.router.txn;

import io.quire.protocol.error.SqlError;
import io.quire.router.backend.Pools;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.XaParticipants;
import io.vertx.core.Context;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;

/** What commits across servers leave in the databases, for {@code uninstall}. Calls block. */
public final class XaCleanup {
  private static final int MOST_ROUNDS = 30;
  private static final int LOCK_TIMEOUT = 1205;

  private final Vertx vertx;
  private final ShardMap map;
  private final AdminConnections connections;
  private final Consumer<String> report;

  public XaCleanup(ShardMap map, AdminConnections connections, Consumer<String> report) {
    this.vertx = connections.vertx();
    this.map = map;
    this.connections = connections;
    this.report = report;
  }

  /** Ends the branches that gateways have left prepared, which would keep their tables locked. */
  public void resolve() {
    XaParticipants participants;
    try (AdminConnections own = connections.another()) {
      participants = XaParticipants.find(map, own);
    }
    if (participants.byServer().isEmpty()) {
      return;
    }
    Context context = vertx.getOrCreateContext();
    Promise<Void> done = Promise.promise();
    context.runOnContext(
        ignored -> {
          Pools pools = new Pools(context, map, 1);
          new InDoubtResolver(
                  pools, new TransactionMeters(pools.shared().registry()), participants, true)
              .run()
              .eventually(pools::close)
              .<Void>mapEmpty()
              .onComplete(done);
        });
    done.future().await();
  }

  /** Gateways that still run refuse writes across servers from then on. */
  public void remove() {
    List<XaParticipant> participants =
        XaParticipants.find(map, connections).byServer().values().stream()
            .sorted(Comparator.comparing(XaParticipant::id))
            .toList();
    patiently(() -> clear(participants));
    for (Database database : XaParticipants.keeping(map, connections)) {
      patiently(() -> drop(database, MetadataTable.COMMIT_RECORDS));
    }
    patiently(() -> drop(map.home(), MetadataTable.DEPLOYMENT));
  }

  /**
   * A commit record may go only while it is locked on both sides, when no prepared branch depends
   * on it.
   */
  private void clear(List<XaParticipant> participants) {
    List<AdminConnection> open = new ArrayList<>();
    try {
      for (XaParticipant participant : participants) {
        AdminConnection connection = AdminConnection.open(vertx, participant.database());
        open.add(connection);
        connection.execute("SET innodb_lock_wait_timeout = 1, autocommit = 0");
        connection.execute(participant.clearSql());
      }
      open.forEach(connection -> connection.execute("COMMIT"));
    } finally {
      open.forEach(AdminConnection::close);
    }
  }

  /** Readers queue behind a DROP that waits. */
  private void drop(Database database, MetadataTable table) {
    try (AdminConnection connection = AdminConnection.open(vertx, database)) {
      connection.execute("SET lock_wait_timeout = 1");
      new MetadataStore(connection).drop(table);
    }
  }

  private void patiently(Runnable step) {
    for (int round = 1; ; round++) {
      try {
        step.run();
        return;
      } catch (SqlError failure) {
        if (failure.code() != LOCK_TIMEOUT || round == MOST_ROUNDS) {
          throw failure;
        }
        report.accept("Waiting for a transaction that spans servers: " + failure.getMessage());
        resolve();
      }
    }
  }
}
