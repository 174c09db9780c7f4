package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.statement.LockTables;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.txn.HomeTables;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Settings;
import io.quire.router.txn.TableAccess;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** LOCK TABLES. Home locks plain tables, and the gateways lock sharded and broadcast ones. */
public final class LockStatements {
  private LockStatements() {}

  public static Future<Ok> lock(
      LockTables statement, SessionState state, SessionLocks locks, Execution execution) {
    SessionTransaction transactions = execution.transactions();
    byte[] sql = statement.text().sql();
    Catalog catalog = execution.catalog();
    List<TableName> all = new ArrayList<>();
    List<TableName> written = new ArrayList<>();
    for (LockTables.Lock lock : statement.locks()) {
      TableName table = lock.table();
      NameGuard.check(table, catalog);
      all.add(table);
      if (lock.write()) {
        state.requireWriter();
        ListingGuard.refuseChange(table, catalog);
        if (catalog.isMapped(table.name()) && catalog.table(table.name()).isUnion()) {
          throw Errors.readOnlyUnion(table.name());
        }
        written.add(table);
      }
    }
    Set<String> names = StatementTables.names(all.stream(), catalog);
    boolean anyMapped = names.stream().anyMatch(catalog::isMapped);
    boolean anyPlain =
        names.stream()
            .anyMatch(
                name ->
                    !catalog.isMapped(name)
                        && !catalog.homeObjects().views().byName().containsKey(name));
    Settings settings = execution.settings();
    HomeTables home = transactions.homeTables();
    // Like MySQL, it first commits and lets go of any earlier locks.
    return transactions
        .unlockTables()
        .compose(ignored -> transactions.commit())
        .compose(
            ignored ->
                !anyMapped
                    ? home.lock(sql, settings, true)
                    : locks.lock(
                        new TableAccess(names, StatementTables.names(written.stream(), catalog)),
                        () ->
                            home.lock(
                                sql,
                                settings.with(settings.variables().with("lock_wait_timeout", "1")),
                                anyPlain)));
  }
}
