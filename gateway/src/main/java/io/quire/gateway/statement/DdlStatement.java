package io.quire.gateway.statement;

import io.quire.control.foreignkey.ForeignKeyRules;
import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.sql.ddl.TableElement;
import io.quire.protocol.sql.ddl.TableOption;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * CREATE, ALTER, DROP and their kin: checks what they name, and sends them to home or the shards.
 */
public final class DdlStatement {
  /** The error for a definition that disagrees with the map. */
  private static final int CANNOT_CREATE = 1005;

  private final DefinitionStatement statement;
  private final Ddl ddl;
  private final LiveCatalog live;
  private final Execution execution;
  private final Catalog catalog;

  private DdlStatement(DefinitionStatement statement, LiveCatalog live, Execution execution) {
    this.statement = statement;
    this.ddl = statement.ddl();
    this.live = live;
    this.execution = execution;
    this.catalog = execution.catalog();
  }

  public static Future<Ok> run(
      DefinitionStatement statement,
      SessionState state,
      DataStatements data,
      LiveCatalog live,
      Execution execution,
      RowSink sink) {
    return ImplicitCommit.requireParsed(statement.text(), execution)
        .compose(
            ignored -> {
              state.requireWriter();
              // Whatever a client creates belongs to the gateway's account, and never to a mightier
              // one.
              return new DdlStatement(statement.withoutDefiner(), live, execution).run(data, sink);
            })
        .andThen(
            ignored -> {
              // Some clients make and empty tables all the time, which changes no prepared
              // statement.
              if (statement.verb() != Verb.TRUNCATE && !isTemporary(statement.ddl())) {
                state.sessions().noteDefinition();
              }
            });
  }

  private Future<Ok> run(DataStatements data, RowSink sink) {
    if (ddl instanceof Ddl.Unknown unknown) {
      throw unknown.error();
    }
    if (ddl instanceof Ddl.EnsureDatabase database) {
      NameGuard.checkDatabase(database.name(), catalog);
      return execution.transactions().commit().map(Ok.NOTHING);
    }
    if (ddl instanceof Ddl.ResetDatabase reset) {
      NameGuard.checkDatabase(reset.name(), catalog);
      return EmptyDatabase.require(statement, execution)
          .compose(ignored -> commitFirst())
          .map(Ok.NOTHING);
    }
    refuseUnderLockTables();
    if (ddl instanceof Ddl.CreateProgram program) {
      return ShardedTriggers.takes(program, catalog)
          ? afterCommit(new ShardedTriggers(statement, sharded()).check(program)).run()
          : new StoredPrograms(statement, execution).create(program, live);
    }
    if (ddl instanceof Ddl.DropProgram program && program.kind() == Ddl.ProgramKind.TRIGGER) {
      checkNames();
      return afterCommit(
              () ->
                  new ShardedTriggers(statement, sharded())
                      .drop(program.name(), () -> runInHome(sink)))
          .run();
    }
    refuseStorageOptions();
    if (ddl instanceof Ddl.CreateTable create) {
      SessionFunctions.refuseInDefinition(statement, create.query());
    } else if (ddl instanceof Ddl.DefineView view) {
      SessionFunctions.refuseInDefinition(statement, view.query());
    }
    List<TableName> others = checkNames();
    StubReaders readers = new StubReaders(statement, live, execution);
    if (ddl instanceof Ddl.DefineView view && readers.find().isPresent()) {
      refuseMapped(others.stream().filter(table -> !catalog.isMapped(table.name())).toList());
      NameGuard.requireNoneMapped(ddl.targets(), catalog, statement.verb() + " VIEW");
      readers.requireNoEvent(view.view());
      return afterCommit(() -> readers.create(view.view())).run();
    }
    if (ddl instanceof Ddl.CreateTable create
        && CreateFromSource.isNeeded(create, others, catalog)) {
      CreateFromSource copy =
          new CreateFromSource(
              statement,
              create,
              sharded(),
              (part, within) ->
                  part instanceof DefinitionStatement definition
                      ? new DdlStatement(definition, live, within).run(data, sink)
                      : data.run(part, within, sink));
      copy.check(others);
      // The statement that makes the table commits. MySQL does so also before its own errors.
      return copy.run()
          .recover(
              failure ->
                  create.temporary() || SqlError.is(failure, SqlError.UNSUPPORTED, CANNOT_CREATE)
                      ? Future.failedFuture(failure)
                      : commitFirst().compose(ignored -> Future.failedFuture(failure)));
    }
    ForeignKeyRules rules = new ForeignKeyRules(catalog);
    rules.check(statement);
    return rules.concern(ddl)
        ? runWithForeignKeys(data, sink)
        : check(sink).compose(ShardedDdl.Checked::run);
  }

  private Future<Ok> runWithForeignKeys(DataStatements data, RowSink sink) {
    if (execution.transactions().isUnderLockTables()) {
      throw Errors.unsupported("DDL under LOCK TABLES that touches a foreign key of the gateway's");
    }
    Function<DefinitionStatement, Future<ShardedDdl.Checked>> check =
        rest -> new DdlStatement(rest, live, execution).check(sink);
    ForeignKeyDdl keys =
        new ForeignKeyDdl(
            new ForeignKeyRules(catalog).droppingNeedlessIndexes(statement),
            sharded(),
            data,
            rest -> check.apply(rest).compose(ShardedDdl.Checked::run));
    return check
        .apply(ForeignKeyRules.withoutKeys(statement))
        .compose(ignored -> keys.validate())
        .compose(ignored -> commitFirst())
        .compose(ignored -> keys.run());
  }

  /** Refuses what the gateway cannot do with the tables, before anything is committed. */
  private Future<ShardedDdl.Checked> check(RowSink sink) {
    List<TableName> others = checkNames();
    if (ddl instanceof Ddl.AlterTable alter && catalog.isMapped(alter.table().name())) {
      return new ShardedAlter(alter, sharded()).check().map(this::afterCommit);
    }
    refuseMapped(others);
    if (ddl instanceof Ddl.MaintainTables maintain && maintain.rest().isEmpty()) {
      return Future.succeededFuture(
          afterCommit(
              () ->
                  new ShardedMaintenance(statement, maintain, live, execution)
                      .run()
                      .compose(ignored -> sendToHome(sink))));
    }
    if (!isTemporary(ddl)
        && ddl.targets().stream().anyMatch(table -> catalog.isMapped(table.name()))) {
      if (ddl instanceof Ddl.CreateTable create) {
        return new ShardedCreate(statement, create, sharded()).check().map(this::afterCommit);
      } else if (ddl instanceof Ddl.TruncateTable truncate) {
        return Future.succeededFuture(
            afterCommit(new ShardedDrop(statement, sharded()).check(truncate)));
      } else if (ddl instanceof Ddl.DropTables drop) {
        return Future.succeededFuture(
            afterCommit(new ShardedDrop(statement, sharded()).check(drop)));
      }
    }
    NameGuard.requireNoneMapped(
        ddl.targets(),
        catalog,
        statement.verb() + (isTemporary(ddl) ? " TEMPORARY " : " ") + object());
    return Future.succeededFuture(
        () ->
            isTemporary(ddl)
                ? new HomeStatement(statement, true).run(execution, sink)
                : runInHome(sink));
  }

  /** It would wait for a stub that this same client has locked, or leave a lock on no table. */
  private void refuseUnderLockTables() {
    if (execution.transactions().isUnderLockTables() && !AlterRules.isIdle(ddl)) {
      List<TableName> tables = new ArrayList<>(statement.facts().tables());
      tables.addAll(ddl.targets());
      NameGuard.requireNoneMapped(tables, catalog, "DDL under LOCK TABLES");
    }
  }

  /** With these a table would lie in a chosen file or on another server. */
  private void refuseStorageOptions() {
    for (TableOption option : ddl.options()) {
      switch (option.kind()) {
        case DIRECTORY, CONNECTION, TABLESPACE_FILE ->
            throw Errors.unsupported(
                "options that reach the server's files or another server, such as "
                    + statement.text().text(option.span()));
        default -> {}
      }
    }
  }

  /** Gives the tables that the statement names besides those that it is about. */
  private List<TableName> checkNames() {
    List<TableName> others =
        new ArrayList<>(
            statement.verb() == Verb.DROP || isAboutViews()
                ? NameGuard.checkNames(statement.text(), statement.facts().tables(), catalog)
                : NameGuard.check(statement.text(), catalog));
    others.removeAll(ddl.targets());
    others.addAll(ddl.newNames());
    if (ddl instanceof Ddl.CreateTable create && create.like() != null) {
      others.add(create.like());
    }
    Stream.concat(ddl.targets().stream(), others.stream())
        .forEach(table -> NameGuard.check(table, catalog));
    if (ddl instanceof Ddl.DropProgram program) {
      NameGuard.check(program.name(), catalog);
    }
    if (isIndexStatement()) {
      others.addAll(ddl.targets());
    } else {
      ddl.targets().forEach(table -> ListingGuard.refuseChange(table, catalog));
    }
    return others;
  }

  /** Home's copy of a broadcast table may be read and referred to, but not changed by itself. */
  private void refuseMapped(List<TableName> others) {
    String where = statement.verb() + " " + object();
    ddl.foreignKeys().stream()
        .filter(TableElement.ForeignKey::inline)
        .forEach(key -> others.remove(key.parent()));
    NameGuard.requireNoneSharded(others, catalog, where);
    if (statement.verb() != Verb.CREATE && !isAboutViews()) {
      List<TableName> changed = new ArrayList<>(others);
      ddl.foreignKeys().forEach(key -> changed.remove(key.parent()));
      NameGuard.requireNoneMapped(changed, catalog, where);
    }
  }

  private Future<Ok> runInHome(RowSink sink) {
    boolean mayChangeHomeObjects =
        !catalog.homeObjects().misled().isEmpty()
            || ddl instanceof Ddl.DropProgram
            || ddl.targets().stream()
                .anyMatch(table -> catalog.foreignKeys().involves(table.name()))
            || isAboutViews();
    return commitFirst()
        .compose(ignored -> sendToHome(sink))
        .compose(
            ok ->
                mayChangeHomeObjects
                    ? live.refreshHomeObjects().map(ok)
                    : Future.succeededFuture(ok));
  }

  private Future<Ok> sendToHome(RowSink sink) {
    return execution
        .transactions()
        .onHome(
            execution.settings(),
            home -> new HomeStatement(statement, true).send(home, execution, sink));
  }

  private ShardedDdl.Checked afterCommit(ShardedDdl.Checked change) {
    return () -> commitFirst().compose(ignored -> change.run());
  }

  private Future<Void> commitFirst() {
    return execution
        .transactions()
        .commit()
        .compose(
            ignored ->
                Boolean.TRUE.equals(execution.settings().characteristics().readOnly())
                    ? Future.failedFuture(Errors.readOnlyTransaction())
                    : Future.succeededFuture());
  }

  private ShardedDdl sharded() {
    return new ShardedDdl(statement.text(), live, execution);
  }

  /** The kind of object, for messages. */
  private String object() {
    return isAboutViews() ? "VIEW" : isIndexStatement() ? "INDEX" : "TABLE";
  }

  private boolean isAboutViews() {
    return ddl instanceof Ddl.DefineView || ddl instanceof Ddl.DropViews;
  }

  private boolean isIndexStatement() {
    return ddl instanceof Ddl.AlterTable alter && alter.indexStatement();
  }

  private static boolean isTemporary(Ddl ddl) {
    return (ddl instanceof Ddl.CreateTable create && create.temporary())
        || (ddl instanceof Ddl.DropTables drop && drop.temporary());
  }
}
