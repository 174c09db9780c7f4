package io.quire.router.session;

import io.quire.router.catalog.HomeObjects;
import io.quire.router.error.SqlError;
import io.quire.router.exec.Execution;
import io.quire.router.gather.StatementPlanner;
import io.quire.router.sql.Change;
import io.quire.router.sql.Cursor;
import io.quire.router.sql.RowAccess;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.TableName;
import io.quire.router.sql.TableReferences;
import io.quire.router.sql.Tokens;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Transactions;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * A statement for home that is sent as a write, and may yet open the transaction's snapshot there:
 * by a query beside a stored function, or by one in a routine or trigger. The other servers'
 * snapshots cannot be opened at that very moment. They are opened just before the statement if no
 * lock can be awaited in between, and otherwise compared with home's when they are first needed.
 */
record HiddenReads(Tokens tokens, Execution execution) {
  /** Completes when the statement may be sent. */
  Future<?> prepare() {
    Set<String> routines = execution.catalog().homeObjects().routines();
    boolean runsRoutine =
        tokens.is(0, "CALL") || tokens.any(i -> routines.contains(tokens.function(i)));
    return openSnapshot()
        .compose(
            ignored ->
                runsRoutine
                    ? execution.transactions().homeTables().awaitCommits()
                    : Future.succeededFuture());
  }

  private Future<?> openSnapshot() {
    Transactions transactions = execution.transactions();
    Settings settings = execution.settings();
    if (!transactions.awaitsSnapshot(settings) || transactions.hasLockedTables()) {
      return Future.succeededFuture();
    }
    return readsFirst()
        .compose(
            reads ->
                reads
                    ? transactions
                        .homeTables()
                        .read(settings, RowAccess.CONSISTENT, home -> Future.succeededFuture())
                    : Future.succeededFuture());
  }

  private Future<Boolean> readsFirst() {
    HomeObjects objects = execution.catalog().homeObjects();
    String verb = tokens.keyword(0);
    if (verb.equals("CALL")) {
      return Future.succeededFuture(
          objects.readsFirst("", new Cursor(tokens, 1).tableName().name()));
    }
    List<TableName> tables = TableReferences.in(tokens);
    if (!StatementPlanner.writes(tokens)) {
      return Future.succeededFuture(
          verb.equals("SELECT")
              && RowAccess.of(tokens) == RowAccess.CONSISTENT
              && (!tables.isEmpty()
                  || tokens.any(i -> objects.readsFirst("", tokens.function(i)))));
    }
    if (tables.isEmpty() || !objects.readsFirst(verb, tables.get(0).name())) {
      return Future.succeededFuture(false);
    }
    return verb.equals("INSERT") ? Future.succeededFuture(true) : lockRows();
  }

  /** A trigger reads only once its row is locked, and not at all without a row. */
  private Future<Boolean> lockRows() {
    Change change;
    try {
      change = Change.parse(tokens);
    } catch (SqlError severalTables) {
      return Future.succeededFuture(false);
    }
    if (change.limit() != null
        || tokens.setsVariable()
        || IntStream.range(change.where().from(), change.where().to())
            .anyMatch(i -> tokens.is(i, "SELECT") || !tokens.function(i).isEmpty())) {
      return Future.succeededFuture(false);
    }
    SqlBuilder sql = new SqlBuilder(tokens).add("SELECT COUNT(*) FROM ").add(change.table().span());
    if (change.alias() != null) {
      sql.add(" AS " + SqlBuilder.quoted(change.alias()));
    }
    if (!change.where().isEmpty()) {
      sql.add(" WHERE ").add(change.where());
    }
    byte[] query = sql.add(" LIMIT 1 FOR UPDATE").build();
    return execution
        .transactions()
        .homeTables()
        .read(execution.settings(), RowAccess.LOCKING, home -> home.rows(query))
        .map(rows -> rows.get(0).number(0) > 0);
  }
}
