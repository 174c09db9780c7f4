package io.quire.gateway.statement;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.CallProcedure;
import io.quire.protocol.statement.Describe;
import io.quire.protocol.statement.Explain;
import io.quire.protocol.statement.Show;
import io.quire.protocol.statement.ShowCreate;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.TableUses;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.statement.WriteStatement;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * A statement for home that is sent as a write, and may yet open the transaction's snapshot there:
 * by a query beside a stored function, or by one in a routine or trigger. The other servers'
 * snapshots cannot be opened at that very moment. They are opened just before the statement if no
 * lock can be awaited in between, and otherwise compared with home's when they are first needed.
 */
record ImplicitSnapshotReads(Statement statement, Execution execution) {
  /** MySQL shows all else by a query of {@code information_schema}. */
  private static final Set<Show.Subject> SHOWN_FROM_MEMORY =
      EnumSet.of(Show.Subject.VARIABLES, Show.Subject.SERVER);

  /** For any statement of home's, since MySQL reads its dictionary in the snapshot. */
  Future<?> prepareDictionary() {
    return execution.transactions().isOpen() && awaitsSnapshot() && readsDictionary()
        ? open()
        : Future.succeededFuture();
  }

  /** For SHOW and DESCRIBE, which find such a table without the dictionary. */
  boolean namesTemporaryTable() {
    return statement.facts().mentions(execution.resources()::mayBeTemporary);
  }

  private boolean readsDictionary() {
    if (statement instanceof Show show) {
      return !SHOWN_FROM_MEMORY.contains(show.subject()) && !namesTemporaryTable();
    }
    if (statement instanceof Describe) {
      return !namesTemporaryTable();
    }
    return !(statement instanceof ShowCreate)
        && statement.facts().tables().stream()
            .anyMatch(table -> NameGuard.isInformationSchema(table.database()));
  }

  /** Completes when the statement may be sent. */
  Future<?> prepare() {
    Set<String> routines = execution.catalog().homeObjects().routines();
    boolean runsRoutine =
        statement instanceof CallProcedure
            || statement.facts().hasCall(call -> routines.contains(call.name()));
    return openSnapshot()
        .compose(
            ignored ->
                runsRoutine
                    ? execution.transactions().homeTables().awaitCommits()
                    : Future.succeededFuture());
  }

  private Future<?> openSnapshot() {
    return awaitsSnapshot()
        ? readsFirst().compose(reads -> reads ? open() : Future.succeededFuture())
        : Future.succeededFuture();
  }

  private boolean awaitsSnapshot() {
    SessionTransaction transactions = execution.transactions();
    return transactions.reads().awaitsSnapshot(execution.settings())
        && !transactions.hasLockedTables();
  }

  private Future<Void> open() {
    return execution
        .transactions()
        .homeTables()
        .read(execution.settings(), RowAccess.CONSISTENT, home -> Future.succeededFuture());
  }

  private Future<Boolean> readsFirst() {
    HomeObjects objects = execution.catalog().homeObjects();
    Verb verb = statement.verb();
    if (statement instanceof CallProcedure call) {
      return Future.succeededFuture(objects.readsFirst("", call.procedure().name()));
    }
    List<TableName> tables = TableUses.stored(statement.text());
    if (!verb.writes()) {
      return Future.succeededFuture(
          (verb == Verb.SELECT || (statement instanceof Explain explain && explain.analyze()))
              && RowAccess.of(statement.text()) == RowAccess.CONSISTENT
              && (!tables.isEmpty()
                  || statement.facts().hasCall(call -> objects.readsFirst("", call.name()))));
    }
    if (tables.isEmpty()) {
      return Future.succeededFuture(false);
    }
    boolean before = objects.readsFirst("BEFORE " + verb, tables.get(0).name());
    boolean after = objects.readsFirst("AFTER " + verb, tables.get(0).name());
    if (verb != Verb.INSERT) {
      return before || after ? lockRows() : Future.succeededFuture(false);
    }
    // A row that is there already is waited for, and then sets off no trigger after the insert.
    boolean meetsRows = statement.facts().hasOnDuplicateKey() || statement.facts().hasIgnore();
    return Future.succeededFuture(before || (after && !meetsRows));
  }

  /** A trigger reads only once its row is locked, and not at all without a row. */
  private Future<Boolean> lockRows() {
    Tokens tokens = statement.text();
    Modification body;
    try {
      body = ((WriteStatement) statement).body();
    } catch (SqlError otherForm) {
      return Future.succeededFuture(false);
    }
    if (!(body instanceof Dml change)
        || !change.isSingleTable()
        || change.limit() != null
        || tokens.setsVariable()
        || statement.facts().queryStarts().stream().anyMatch(change.where().span()::contains)
        || !change.where().calls().isEmpty()) {
      return Future.succeededFuture(false);
    }
    byte[] query =
        change
            .select("COUNT(*)", tokens.text(change.table().span()))
            .add(" LIMIT 1 FOR UPDATE")
            .build();
    return execution
        .transactions()
        .homeTables()
        .read(execution.settings(), RowAccess.LOCKING, home -> home.rows(query))
        .map(rows -> rows.get(0).number(0) > 0);
  }
}
