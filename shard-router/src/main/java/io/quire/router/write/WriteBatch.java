package io.quire.router.write;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Connections;
import io.quire.router.txn.OwnWrites;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** All or a part of a write, on its way through the steps. */
public final class WriteBatch {
  private final Modification statement;
  private final ShardedTable table;
  private final Execution execution;
  private final RoutedWrite write;
  private final List<WriteHook> hooks;

  WriteBatch(
      Modification statement,
      ShardedTable table,
      Execution execution,
      RoutedWrite write,
      List<WriteHook> hooks) {
    this.statement = statement;
    this.table = table;
    this.execution = execution;
    this.write = write;
    this.hooks = hooks;
  }

  public Modification statement() {
    return statement;
  }

  public ShardedTable table() {
    return table;
  }

  public Execution execution() {
    return execution;
  }

  /**
   * For a step that {@link WriteStep#needsRows needs rows}: what is about to be written, in order.
   * They are all inserts, all updates or all deletes. Under IGNORE they come one at a time, so that
   * the reply tells whether each was skipped.
   */
  public List<RowChange> rows() {
    return changes().rows();
  }

  /** Writes other rows in the place of its own. A step leaves out those that it writes itself. */
  public WriteBatch withRows(List<RowChange> rows) {
    return with(new RowChanges(statement, table, execution, rows));
  }

  public boolean needsEvaluation() {
    return !(write instanceof RowChanges);
  }

  private RowChanges changes() {
    if (write instanceof RowChanges changes) {
      return changes;
    }
    throw new IllegalStateException("No step of this write has asked for rows");
  }

  public RoutedWrite write() {
    return write;
  }

  public WriteBatch with(RoutedWrite other) {
    return new WriteBatch(statement, table, execution, other, hooks);
  }

  public WriteBatch with(WriteHook hook) {
    return new WriteBatch(
        statement,
        table,
        execution,
        write,
        Stream.concat(hooks.stream(), Stream.of(hook)).toList());
  }

  /** Sends its statements, past any further step. All are done, or all undone. */
  public Future<Ok> send() {
    for (WriteHook hook : hooks) {
      RoutedWrite folded = hook.foldedInto(write);
      if (folded != null) {
        List<WriteHook> others = new ArrayList<>(hooks);
        others.remove(hook);
        return new WriteBatch(statement, table, execution, folded, others).send();
      }
    }
    List<ShardWrite> statements = write.statements();
    if (statements.isEmpty()) {
      return Future.succeededFuture(write.merge(statements, List.of()));
    }
    boolean several = statements.size() > 1 || !hooks.isEmpty();
    if (statements.size() > 1 || !execution.clocksAgree()) {
      shareClock();
    }
    boolean asGiven = statements.size() == 1 || write.keepsOrder();
    List<Ok> replies = new ArrayList<>();
    return connect(
            statements,
            several,
            connections ->
                Steps.inTurn(hooks, hook -> hook.before(connections))
                    .compose(
                        ignored ->
                            new ShardWrites(table, execution, connections, statements)
                                .send(asGiven))
                    .compose(
                        sent -> {
                          for (int i = 0; i < sent.size(); i++) {
                            replies.add(write.reply(statements.get(i), sent.get(i)));
                          }
                          return Steps.inTurn(
                              hooks, hook -> hook.after(statements, replies, connections));
                        }))
        .map(ignored -> replies.size() == 1 ? replies.get(0) : write.merge(statements, replies));
  }

  /**
   * For a step that sends it in several parts: all are done or all undone, and they share one time.
   */
  public Future<Ok> atomically(Supplier<Future<Ok>> parts) {
    shareClock();
    List<Ok> reply = new ArrayList<>();
    return execution
        .transactions()
        .batches()
        .atomically(execution.settings(), () -> Steps.attempt(parts).map(reply::add).mapEmpty())
        .map(ignored -> reply.get(0));
  }

  /**
   * For a step that sends other statements in the place of its own. Its hooks run once around them
   * all, and take an INSERT for one statement.
   */
  public Future<Ok> replacedBy(Function<WriteBatch, Future<Ok>> others) {
    if (hooks.stream().noneMatch(WriteHook::usesConnections)) {
      Connections none = new Connections(Map.of());
      return atomically(
          () ->
              others
                  .apply(new WriteBatch(statement, table, execution, write, List.of()))
                  .compose(
                      ok ->
                          Steps.inTurn(hooks, hook -> hook.after(List.of(), List.of(), none))
                              .map(ok)));
    }
    List<ShardWrite> statements = write.statements();
    ShardWrite first = statements.get(0);
    List<ShardWrite> replaced =
        write instanceof RoutedInsert insert
            ? List.of(
                new ShardWrite(
                    first.part(), first.sql(), first.charset(), insert.numbers(), first.lastId()))
            : statements;
    return atomically(
        () ->
            connect(
                    replaced,
                    false,
                    connections -> Steps.inTurn(hooks, hook -> hook.before(connections)))
                .compose(
                    ignored ->
                        others.apply(new WriteBatch(statement, table, execution, write, List.of())))
                .compose(
                    ok -> {
                      List<Ok> replies = Collections.nCopies(replaced.size(), ok);
                      return connect(
                              replaced,
                              false,
                              connections ->
                                  Steps.inTurn(
                                      hooks, hook -> hook.after(replaced, replies, connections)))
                          .map(ok);
                    }));
  }

  private Future<Void> connect(
      List<ShardWrite> statements, boolean several, Function<Connections, Future<Void>> work) {
    List<TableShard> parts = new ArrayList<>();
    statements.forEach(each -> parts.add(each.part()));
    hooks.forEach(hook -> parts.addAll(hook.parts()));
    Set<Server> written = new HashSet<>();
    parts.forEach(part -> written.add(part.server()));
    Set<Server> locked = new HashSet<>();
    hooks.forEach(hook -> locked.addAll(hook.lockedServers()));
    locked.removeAll(written);
    execution.transactions().requireWritable(execution.catalog().facts().fold(table.name()));
    return execution
        .transactions()
        .write(
            written,
            locked,
            parts.stream().map(TableShard::table).toList(),
            execution.settings(),
            several,
            this::kind,
            connections -> {
              // Again, since it may have waited long for ids, locks and connections.
              requireKeysKnown(statement, table, execution);
              return statement instanceof Insert && table.globalId() != null
                  ? new GlobalIds(table, execution)
                      .confirm()
                      .compose(ignored -> work.apply(connections))
                  : work.apply(connections);
            });
  }

  private OwnWrites.Kind kind() {
    if (!(statement instanceof Insert insert)
        || insert.replaces()
        || !insert.onDuplicate().isEmpty()
        || !table.triggers().all().isEmpty()) {
      return OwnWrites.Kind.ANY;
    }
    Column id = table.autoIncrement();
    List<String> listed = insert.columns();
    boolean generated =
        id != null
            && table.schema().primaryKey().stream().anyMatch(id::isNamed)
            && (write instanceof RoutedInsert routed
                ? routed.numbers().stream()
                    .allMatch(row -> routed.rows().generatesId(row, execution))
                : listed != null && !listed.isEmpty() && listed.stream().noneMatch(id::isNamed));
    return generated ? OwnWrites.Kind.NEW_KEYS : OwnWrites.Kind.INSERTS;
  }

  static void requireKeysKnown(Modification statement, ShardedTable table, Execution execution) {
    if (!(statement instanceof Dml dml && dml.deletes())) {
      execution.catalog().requireKeysKnown(table);
    }
  }

  /** Makes the time one value for all physical tables, if the statement can observe it. */
  private void shareClock() {
    if (observesClock(statement, table)) {
      execution.stopClock();
    }
  }

  public static boolean observesClock(Modification statement, ShardedTable table) {
    for (Column column : table.schema().columns()) {
      if (column.extra().contains("default_generated")
          || column.extra().contains("on update")
          || column.kind() == TypeKind.TIMESTAMP) {
        return true;
      }
    }
    return !table.triggers().all().isEmpty() || statement.tokens().facts().readsClock();
  }
}
