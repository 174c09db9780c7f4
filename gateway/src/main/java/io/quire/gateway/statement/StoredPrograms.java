package io.quire.gateway.statement;

import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.sql.ddl.ProgramBody;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * Creating and calling triggers, routines and events in home. Their bodies run there with the
 * gateway's account and out of its sight, so they may do no more than read and write plain tables.
 */
public final class StoredPrograms {

  private final Statement statement;
  private final Execution execution;
  private final Catalog catalog;

  public StoredPrograms(Statement statement, Execution execution) {
    this.statement = statement;
    this.execution = execution;
    this.catalog = execution.catalog();
  }

  Future<Ok> create(Ddl.CreateProgram program, LiveCatalog live) {
    NameGuard.check(program.name(), catalog);
    if (program.trigger() != null) {
      NameGuard.check(program.trigger().table(), catalog);
    }
    StubReaders readers = new StubReaders(statement, live, execution);
    boolean routine =
        program.kind() == Ddl.ProgramKind.FUNCTION || program.kind() == Ddl.ProgramKind.PROCEDURE;
    String sharded = routine ? readers.find().orElse(null) : null;
    if (sharded != null) {
      return createUnusable(program, sharded, readers);
    }
    NameGuard.check(statement.text(), catalog);
    checkBody(program, false);
    if (program.kind() == Ddl.ProgramKind.EVENT) {
      // No statement of a client's sets it off, which could be refused.
      catalog
          .homeObjects()
          .bypasses()
          .refuseEvent(
              program.name().name(),
              statement.text().text(program.body().span()),
              catalog.foreignKeys());
    }
    SessionTransaction transactions = execution.transactions();
    return transactions
        .commit()
        .compose(
            ignored ->
                transactions.onHome(
                    execution.settings(),
                    home ->
                        home.query(statement.text().sql(), RowSink.DISCARD)
                            .compose(
                                ok ->
                                    execution.diagnostics().noteWarnings(home, ok, text -> text))))
        .compose(ok -> live.refreshHomeObjects().map(ok));
  }

  /** A dump loads, though every use of the routine is refused. */
  private Future<Ok> createUnusable(
      Ddl.CreateProgram program, String sharded, StubReaders readers) {
    NameGuard.checkNames(statement.text(), statement.facts().tables(), catalog);
    checkBody(program, true);
    readers.requireNoEvent(program.name());
    String warning =
        "Quire refuses every use of %s with error 1235, since it names %s. Inside home it would find only an empty stub of a sharded table."
            .formatted(program.name().name(), sharded);
    return execution
        .transactions()
        .commit()
        .compose(ignored -> readers.create(program.name()))
        .map(
            ok -> {
              execution
                  .diagnostics()
                  .noteWarning(
                      "Warning",
                      Integer.toString(SqlError.UNSUPPORTED),
                      warning.getBytes(statement.text().dialect().charset()));
              return Ok.withWarnings(ok.warnings() + 1);
            });
  }

  /**
   * A procedure that was made directly on home may do anything, even end the transaction. So no
   * other client gets its connection afterwards, and no write on a shard may depend on it.
   */
  public Future<Ok> call(TableName procedure, Statement resolved, RowSink sink) {
    checkCall(procedure);
    NameGuard.requireNoneSharded(NameGuard.check(statement.text(), catalog), catalog, "CALL");
    SessionTransaction transactions = execution.transactions();
    if (transactions.hasWrittenShards()) {
      throw Errors.unsupported("CALL in a transaction that has written a sharded table");
    }
    HomeStatement call = new HomeStatement(resolved, true);
    boolean[] stillOpen = {true};
    return call.withConnection(
            execution,
            home -> {
              home.retire();
              return call.send(home, execution, sink)
                  .onSuccess(ignored -> stillOpen[0] = home.inTransaction());
            })
        .compose(ok -> stillOpen[0] ? Future.succeededFuture(ok) : transactions.commit().map(ok));
  }

  private void checkBody(Ddl.CreateProgram program, boolean unusable) {
    ProgramBody body = program.body();
    Ddl.Trigger trigger = program.trigger();
    // A trigger on a broadcast table is itself a part of that table's writes.
    boolean writes =
        body.writes() || (trigger != null && catalog.isBroadcast(trigger.table().name()));
    List<Span> forbidden = new ArrayList<>(body.commands());
    // A view can be changed so that its users become usable, but no client can change the map.
    boolean neverRuns =
        unusable
            && statement.facts().tables().stream().map(TableName::name).anyMatch(this::isSharded);
    if (neverRuns) {
      forbidden.removeAll(body.mildCommands());
    }
    statement.facts().callsIn(body.span()).stream()
        .filter(Call::usesNamedLock)
        .forEach(call -> forbidden.add(call.nameSpan()));
    statement.facts().identifiers().stream()
        .filter(each -> body.span().contains(each.span()) && isOutOfReach(each.name(), writes))
        .filter(
            each ->
                !(unusable && isSharded(each.name()))
                    && !(neverRuns && catalog.isBroadcast(each.name())))
        .forEach(each -> forbidden.add(each.span()));
    if (trigger != null && isOutOfReach(trigger.table().name(), writes)) {
      forbidden.add(trigger.table().span());
    }
    if (!forbidden.isEmpty()) {
      Span first = Collections.min(forbidden, Comparator.comparingInt(Span::from));
      throw Errors.unsupported(
          "'" + statement.text().text(first) + "' in a stored program",
          "One may only read and write plain tables.");
    }
    body.calledProcedures()
        .forEach(unusable ? name -> NameGuard.check(name, catalog) : this::checkCall);
    // It would stay behind in a connection that other clients share.
    if (body.setsSystemVariable()) {
      throw Errors.unsupported("setting a system variable in a stored program");
    }
  }

  private boolean isSharded(String name) {
    return catalog.isMapped(name) && !catalog.isBroadcast(name);
  }

  private void checkCall(TableName procedure) {
    NameGuard.check(procedure, catalog);
    NameGuard.checkUse(Set.of(procedure.name().toUpperCase(Locale.ROOT)), true, catalog);
  }

  /** Home has all rows of a broadcast table, but a write there would reach no other copy. */
  private boolean isOutOfReach(String name, boolean writes) {
    return catalog.isBroadcast(name)
        ? writes
        : catalog.isMapped(name) || catalog.listing(name) != null || catalog.isHidden(name);
  }
}
