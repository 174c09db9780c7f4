package io.quire.gateway.statement;

import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Settings;
import io.vertx.core.Future;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Creating views and routines that name sharded tables. Inside home they find only stub tables, so
 * from their first moment nothing may run them there.
 */
record StubReaders(Statement statement, LiveCatalog live, Execution execution) {
  /** The first sharded table that the statement names, or view or routine that leads to one. */
  Optional<String> find() {
    Catalog catalog = execution.catalog();
    Set<String> routines = catalog.homeObjects().routines();
    Stream<String> called =
        statement.facts().identifiers().stream()
            .map(Identifier::name)
            .filter(name -> routines.contains(name.toUpperCase(Locale.ROOT)));
    return Stream.concat(statement.facts().tables().stream().map(TableName::name), called)
        .filter(name -> (catalog.isMapped(name) && !catalog.isBroadcast(name)) || readsStub(name))
        .findFirst();
  }

  /** Refuses an object that would make an event read a stub table. */
  void requireNoEvent(TableName object) {
    if (execution.catalog().homeObjects().isUsedByEvent(object.name())) {
      throw Errors.unsupported(
          "a sharded table in " + object.name() + ", which an event names",
          "Inside home it would find only an empty stub. Drop the event.");
    }
  }

  /** Sends the statement. No gateway takes the object for a harmless one once it exists. */
  Future<Ok> create(TableName object) {
    Settings settings = execution.settings();
    if (readsStub(object.name())) {
      return send(settings).compose(ok -> live.refreshHomeObjects().map(ok));
    }
    // Other statements wait meanwhile, and this one may be waiting for their transaction.
    return live.changeHomeObjects(
        () -> send(settings.with(settings.variables().with("lock_wait_timeout", "1"))));
  }

  private Future<Ok> send(Settings settings) {
    return execution
        .transactions()
        .onHome(
            settings,
            home ->
                home.query(statement.text().sql(), RowSink.DISCARD)
                    .compose(ok -> execution.diagnostics().noteWarnings(home, ok, text -> text)));
  }

  private boolean readsStub(String name) {
    return execution.catalog().homeObjects().misled().stream()
        .anyMatch(
            object ->
                object.broadcast() == null
                    && !object.isSetOffByWritesOnly()
                    && object.usedAs().equalsIgnoreCase(name));
  }
}
