package io.quire.router.session;

import io.quire.router.catalog.Catalog;
import io.quire.router.error.Errors;
import io.quire.router.exec.Execution;
import io.quire.router.sql.Cursor;
import io.quire.router.sql.Span;
import io.quire.router.sql.TableName;
import io.quire.router.sql.TableReferences;
import io.quire.router.sql.Tokens;
import io.quire.router.wire.Ok;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * LOCK TABLES and UNLOCK TABLES. A sharded table's shell is locked, which keeps out other clients
 * that lock it but no other reader or writer.
 */
final class LockStatements {
  private LockStatements() {}

  static Future<Ok> run(Tokens tokens, SessionState state, Execution execution) {
    Cursor in = new Cursor(tokens, 1);
    if (!in.accept("TABLES")) {
      in.expect("TABLE");
    }
    if (tokens.is(0, "UNLOCK")) {
      in.expectEnd();
      return execution.transactions().unlockTables().map(Ok.NOTHING);
    }
    Catalog catalog = execution.catalog();
    for (Span lock : tokens.split(in.rest())) {
      TableName table = new Cursor(tokens, lock.from()).tableName();
      NameGuard.check(table, catalog);
      if (tokens.is(lock.to() - 1, "WRITE")) {
        state.requireWriter();
        ListingGuard.refuseChange(table, catalog);
        if (catalog.isMapped(table.name()) && catalog.table(table.name()).isUnion()) {
          throw Errors.readOnlyUnion(table.name());
        }
      }
    }
    return execution.transactions().homeTables().lock(tokens.sql(), execution.settings());
  }

  /** The schema thread would wait for the shell that this same client has locked. */
  static void refuseShardedDdl(Tokens tokens, Execution execution) {
    boolean keysOnly = tokens.is(tokens.size() - 1, "KEYS");
    if (execution.transactions().hasLockedTables() && !keysOnly) {
      List<TableName> tables = new ArrayList<>(TableReferences.in(tokens));
      IntStream.range(1, tokens.size())
          .filter(i -> tokens.isName(i) && (tokens.is(i - 1, "TRUNCATE") || tokens.is(i - 1, "ON")))
          .forEach(i -> tables.add(new Cursor(tokens, i).tableName()));
      NameGuard.requireNoneMapped(tables, execution.catalog(), "DDL under LOCK TABLES");
    }
  }
}
