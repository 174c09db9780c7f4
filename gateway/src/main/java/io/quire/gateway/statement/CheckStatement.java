package io.quire.gateway.statement;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.statement.CheckTables;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.txn.Connections;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;

/**
 * CHECK TABLE and CHECKSUM TABLE. Home answers for the stubs, and what the physical tables say is
 * put into that answer.
 */
public record CheckStatement(CheckTables statement, Execution execution) {
  private static final int MESSAGE_TYPE = 2;
  private static final int MESSAGE = 3;

  /** MySQL adds up a number for each row, in 32 bits, so the tables' sums add up alike. */
  private static final long CHECKSUM_BITS = 0xffff_ffffL;

  public Future<Ok> run(RowSink sink) {
    Catalog catalog = execution.catalog();
    NameGuard.check(statement.text(), statement.tables(), catalog);
    if (NameGuard.namesListing(statement.tables(), catalog)) {
      throw Errors.unsupported("a listing in " + statement.verb() + " TABLE");
    }
    if (execution.transactions().isUnderLockTables()) {
      throw Errors.unsupported(statement.verb() + " TABLE under LOCK TABLES");
    }
    return statement.verb() == Verb.CHECK ? check(sink) : checksum(sink);
  }

  private Future<Ok> check(RowSink sink) {
    SessionTransaction transactions = execution.transactions();
    List<TableShard> parts =
        statement.tables().stream().flatMap(table -> partsOf(table).stream()).toList();
    return ImplicitCommit.requireParsed(statement.text(), execution)
        .compose(ignored -> transactions.commit())
        .compose(
            ignored ->
                Steps.inTurn(
                    parts,
                    part ->
                        transactions.aside(
                            part.server(),
                            execution.settings(),
                            server -> requireSound(part, server))))
        .compose(
            ignored ->
                transactions.onHome(
                    execution.settings(),
                    home -> new HomeStatement(statement, true).send(home, execution, sink)));
  }

  private Future<?> requireSound(TableShard part, Connection server) {
    return server
        .rows(sql(part))
        .map(
            rows -> {
              for (TextRow row : rows) {
                if (row.text(MESSAGE_TYPE).equalsIgnoreCase("error")) {
                  throw TableErrors.maintenanceFailed("CHECK", part.toString(), row.text(MESSAGE));
                }
              }
              return rows;
            });
  }

  private Future<Ok> checksum(RowSink sink) {
    List<List<TableShard>> spread = statement.tables().stream().map(this::spreadParts).toList();
    List<PhysicalTable> tables =
        spread.stream().flatMap(List::stream).map(TableShard::table).toList();
    Visibility visibility = execution.visibility(tables, true, RowAccess.CONSISTENT);
    if (visibility == Visibility.PER_STATEMENT && !tables.isEmpty()) {
      throw Errors.unsupported(
          "CHECKSUM TABLE under READ COMMITTED after a write", "Commit first.");
    }
    Set<Server> servers = new HashSet<>(Set.of(execution.home()));
    tables.forEach(table -> servers.add(table.server()));
    return execution
        .transactions()
        .reads()
        .read(
            servers,
            execution.settings(),
            tables.isEmpty() && visibility == Visibility.PER_STATEMENT
                ? Visibility.LATEST
                : visibility,
            connections ->
                Steps.together(spread, parts -> sum(parts, connections))
                    .compose(
                        sums ->
                            new HomeStatement(statement, true)
                                .send(
                                    connections.to(execution.home()),
                                    execution,
                                    adding(sums.iterator(), sink))));
  }

  private Future<Long> sum(List<TableShard> parts, Connections connections) {
    // InnoDB keeps no running checksum, so home answers NULL.
    if (statement.quick()) {
      return Future.succeededFuture(0L);
    }
    return Steps.together(
            parts,
            part ->
                connections
                    .to(part.server())
                    .rows(sql(part))
                    .map(
                        rows -> {
                          if (rows.get(0).bytes(1) == null) {
                            throw TableErrors.maintenanceFailed(
                                "CHECKSUM", part.toString(), "it could not be read");
                          }
                          return rows.get(0).number(1);
                        }))
        .map(sums -> sums.stream().mapToLong(Long::longValue).sum());
  }

  /** Home gives a row for each table, in the statement's order. A stub's own sum is 0. */
  private static RowSink adding(Iterator<Long> sums, RowSink sink) {
    return new RowSink() {
      @Override
      public void columns(List<byte[]> definitions) {
        sink.columns(definitions);
      }

      @Override
      public void row(byte[] payload) {
        TextRow row = new TextRow(payload);
        long more = sums.next();
        sink.row(
            row.bytes(1) == null
                ? payload
                : new PayloadWriter()
                    .lengthEncodedBytes(requireNonNull(row.bytes(0)))
                    .bytes(TextRow.encode(List.of((row.number(1) + more) & CHECKSUM_BITS)))
                    .build());
      }
    };
  }

  /** None for a table whose rows home has. */
  private List<TableShard> spreadParts(TableName name) {
    List<TableShard> parts = partsOf(name);
    if (parts.isEmpty() || execution.catalog().isBroadcast(name.name())) {
      return List.of();
    }
    ShardedTable table = execution.catalog().table(name.name());
    if (table.isUnion() || table.change() != null) {
      throw Errors.unsupported(
          "CHECKSUM TABLE of "
              + table.name()
              + ", whose physical tables may have different columns");
    }
    return parts;
  }

  private List<TableShard> partsOf(TableName table) {
    Catalog catalog = execution.catalog();
    return catalog.isMapped(table.name()) && catalog.exists(table.name())
        ? catalog.table(table.name()).parts()
        : List.of();
  }

  private byte[] sql(TableShard part) {
    return new SqlBuilder(statement.text())
        .add(statement.verb() + " TABLE " + part.sql() + " ")
        .add(statement.options())
        .build();
  }
}
