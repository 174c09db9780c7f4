package io.quire.gateway.statement;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.SingleTableDml;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.TableReferences;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.engine.Execution;
import io.quire.router.gather.StatementPlanner;
import io.quire.router.guard.NameGuard;
import io.quire.router.txn.SessionTransaction;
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
record ImplicitSnapshotReads(Tokens tokens, Execution execution) {
  /** What MySQL shows by a query of {@code information_schema}. */
  private static final Set<String> SHOWN_BY_QUERY =
      Words.of(
          "TABLES TABLE COLUMNS FIELDS INDEX INDEXES KEYS DATABASES SCHEMAS TRIGGERS EVENTS"
              + " FUNCTION PROCEDURE COLLATION CHARACTER CHARSET");

  private static final Set<String> DESCRIBES = Words.of("DESCRIBE DESC EXPLAIN");

  /** For any statement of home's, since MySQL reads its dictionary in the snapshot. */
  Future<?> prepareDictionary() {
    return execution.transactions().isOpen() && awaitsSnapshot() && readsDictionary()
        ? open()
        : Future.succeededFuture();
  }

  /** For SHOW and DESCRIBE, which find such a table without the dictionary. */
  boolean namesTemporaryTable() {
    return tokens.any(
        i -> i > 0 && tokens.isName(i) && execution.resources().mayBeTemporary(tokens.name(i)));
  }

  private boolean readsDictionary() {
    if (tokens.is(0, "SHOW")) {
      Cursor in = new Cursor(tokens, 1);
      in.acceptAny(Set.of("EXTENDED", "FULL"));
      return SHOWN_BY_QUERY.contains(tokens.keyword(in.at())) && !namesTemporaryTable();
    }
    if (DESCRIBES.contains(tokens.keyword(0))
        && !tokens.any(i -> DataStatements.VERBS.contains(tokens.keyword(i)))) {
      return !namesTemporaryTable();
    }
    return TableReferences.in(tokens).stream()
        .anyMatch(table -> NameGuard.isInformationSchema(table.database()));
  }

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
    return awaitsSnapshot()
        ? readsFirst().compose(reads -> reads ? open() : Future.succeededFuture())
        : Future.succeededFuture();
  }

  private boolean awaitsSnapshot() {
    SessionTransaction transactions = execution.transactions();
    return transactions.awaitsSnapshot(execution.settings()) && !transactions.hasLockedTables();
  }

  private Future<Void> open() {
    return execution
        .transactions()
        .homeTables()
        .read(execution.settings(), RowAccess.CONSISTENT, home -> Future.succeededFuture());
  }

  private Future<Boolean> readsFirst() {
    HomeObjects objects = execution.catalog().homeObjects();
    String verb = tokens.keyword(0);
    if (verb.equals("CALL")) {
      return Future.succeededFuture(
          objects.readsFirst("", new Cursor(tokens, 1).tableName().name()));
    }
    List<TableName> tables = StatementTables.stored(tokens);
    if (!StatementPlanner.writes(tokens)) {
      return Future.succeededFuture(
          (verb.equals("SELECT") || (DESCRIBES.contains(verb) && tokens.is(1, "ANALYZE")))
              && RowAccess.of(tokens) == RowAccess.CONSISTENT
              && (!tables.isEmpty()
                  || tokens.any(i -> objects.readsFirst("", tokens.function(i)))));
    }
    if (tables.isEmpty()) {
      return Future.succeededFuture(false);
    }
    boolean before = objects.readsFirst("BEFORE " + verb, tables.get(0).name());
    boolean after = objects.readsFirst("AFTER " + verb, tables.get(0).name());
    if (!verb.equals("INSERT")) {
      return before || after ? lockRows() : Future.succeededFuture(false);
    }
    // A row that is there already is waited for, and then sets off no trigger after the insert.
    boolean meetsRows = tokens.any(i -> tokens.is(i, "DUPLICATE") || tokens.is(i, "IGNORE"));
    return Future.succeededFuture(before || (after && !meetsRows));
  }

  /** A trigger reads only once its row is locked, and not at all without a row. */
  private Future<Boolean> lockRows() {
    SingleTableDml change;
    try {
      change = SingleTableDml.parse(tokens);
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
