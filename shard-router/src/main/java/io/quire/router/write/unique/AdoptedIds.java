package io.quire.router.write.unique;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TypeKind;
import io.quire.router.schema.UniqueKey;
import io.quire.router.txn.Connections;
import io.quire.router.txn.KeyClashes;
import io.quire.router.txn.Steps;
import io.quire.router.write.Attempt;
import io.quire.router.write.GlobalIds;
import io.quire.router.write.IdGeneration;
import io.quire.router.write.RoutedInsert;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.ShardWrite;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteHook;
import io.quire.router.write.WritePipeline;
import io.quire.router.write.WriteStep;
import io.quire.router.write.unique.KeyProbe.Finding;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Keeps the ids of an adopted table unique, where its map does not say who generates them. Its
 * physical tables do, until one gives an id that another has. Their counters then overlap and would
 * clash again, so from there on the gateway draws ids. Programs behind it may still take any, so
 * those are checked too.
 *
 * @param drawing the same INSERT, for the table as if it had global ids
 */
public record AdoptedIds(WritePipeline drawing) implements WriteStep {
  private static final int MOST_DRAWS = 20;

  /** Undoes a write, so that its ids can be drawn again. It reaches no client. */
  private static final class IdTaken extends RuntimeException {
    private static final long serialVersionUID = 1L;

    IdTaken() {
      super(null, null, false, false);
    }
  }

  public static boolean concerns(ShardedTable table) {
    Column id = table.autoIncrement();
    return id != null
        && id.kind() == TypeKind.INTEGER
        && table.globalId() == null
        && table.spanningKeys().stream().anyMatch(key -> key.holds(id));
  }

  public static ShardedTable withGlobalIds(ShardedTable table) {
    return new ShardedTable(
        table.rule(),
        table.schema(),
        table.parts(),
        table.placement(),
        table.pageKey(),
        false,
        table.change(),
        table.unsteadyDefaults(),
        table.triggers());
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    RoutedInsert routed = (RoutedInsert) batch.write();
    Execution execution = batch.execution();
    KeyClashes clashes = execution.transactions().runtime().clashes();
    if (routed.generatingRow() < 0) {
      return next.write(batch);
    }
    // A reply does not tell which ids a table has generated between explicit ones.
    if (clashes.hasOverlappingIds(batch.table().name())
        || !routed.numbers().stream().allMatch(row -> routed.rows().generatesId(row, execution))) {
      return draw(batch, 1);
    }
    Runnable forgetWarnings = Attempt.warningsFromHere(batch);
    return next.write(batch)
        .recover(
            failure -> {
              if (!(failure instanceof IdTaken)) {
                return Future.failedFuture(failure);
              }
              forgetWarnings.run();
              clashes.noteOverlappingIds(batch.table().name());
              return passHighest(batch).compose(ignored -> draw(batch, 1));
            });
  }

  private Future<Ok> draw(WriteBatch batch, int round) {
    Runnable forgetWarnings = Attempt.warningsFromHere(batch);
    return drawing
        .run(batch.execution(), RowSink.DISCARD)
        .recover(
            failure -> {
              if (!(failure instanceof IdTaken)) {
                return Future.failedFuture(failure);
              }
              forgetWarnings.run();
              return round == MOST_DRAWS
                  ? Future.failedFuture(TransactionErrors.lockWaitTimeout())
                  : passHighest(batch).compose(ignored -> draw(batch, round + 1));
            });
  }

  private Future<?> passHighest(WriteBatch batch) {
    GlobalIds ids = new GlobalIds(drawing.table(), batch.execution());
    String select = "SELECT COALESCE(MAX(" + SqlBuilder.quoted(ids.column().name()) + "), 0) FROM ";
    return onAll(batch, part -> select + part.sql())
        .map(
            rows ->
                rows.stream()
                    .map(row -> new BigInteger(row.text(0)))
                    .max(Comparator.naturalOrder()))
        .compose(highest -> ids.with(List.of(highest), 0, Future::succeededFuture));
  }

  /** The committed rows that a query gives for each physical table. */
  private static Future<List<TextRow>> onAll(WriteBatch batch, Function<TableShard, String> query) {
    return Steps.together(
            KeyProbe.byServer(batch.table().parts()).entrySet(),
            each ->
                new KeyProbe(batch.execution())
                    .ask(
                        each.getKey(),
                        each.getValue().stream().map(query).collect(joining(" UNION ALL "))))
        .map(all -> all.stream().flatMap(List::stream).toList());
  }

  /** InnoDB has an index that starts with the id. */
  private static KeySql keyOfId(ShardedTable table) {
    String id = requireNonNull(table.autoIncrement()).name().toLowerCase(Locale.ROOT);
    String index =
        table.schema().indexes().stream()
            .filter(each -> each.columns().indexOf(id) == 0)
            .map(Index::name)
            .findFirst()
            .orElse("PRIMARY");
    return new KeySql(table, UniqueKey.of(index, List.of(id)), true);
  }

  private static KeyValue value(KeySql key, TableShard part, Object id) {
    Row row = new Row(key.inputs(), List.of(id.toString()));
    return new KeyValue(key, new RowChange(part, null, row), row, Set.of());
  }

  private static Future<Void> requireAbsent(WriteBatch batch, List<KeyValue> ids) {
    return new KeyProbe(batch.execution())
        .any(ids)
        .compose(
            found ->
                found == Finding.ABSENT
                    ? Future.succeededFuture()
                    : Future.failedFuture(new IdTaken()));
  }

  private static List<KeyValue> elsewhere(List<KeyValue> ids) {
    return ids.stream().map(id -> id.without(id.target())).toList();
  }

  /** The last step while the physical tables generate the ids. */
  public record GeneratedCheck() implements WriteStep {
    @Override
    public Future<Ok> run(WriteBatch batch, Next next) {
      boolean generates =
          batch.write() instanceof RoutedInsert routed
              ? routed.generatingRow() >= 0
              : batch.rows().stream().anyMatch(RowChange::generatesId);
      return next.write(generates ? batch.with(new GeneratedIds(batch)) : batch);
    }
  }

  /** A statement's ids follow the one in its reply. Some may have gone to no row. */
  private record GeneratedIds(WriteBatch batch) implements WriteHook {
    @Override
    public Future<?> after(List<ShardWrite> sent, List<Ok> replies, Connections connections) {
      KeySql key = keyOfId(batch.table());
      List<KeyValue> ids = new ArrayList<>();
      return Steps.inTurn(
              IntStream.range(0, sent.size())
                  .filter(i -> mayHaveInserted(sent.get(i), replies.get(i)))
                  .boxed()
                  .toList(),
              i -> {
                ShardWrite statement = sent.get(i);
                return step(statement, connections)
                    .onSuccess(
                        step -> {
                          for (long row = 0; row < statement.rows().size(); row++) {
                            ids.add(
                                value(
                                    key,
                                    statement.part(),
                                    Long.toUnsignedString(replies.get(i).insertId() + row * step)));
                          }
                        });
              })
          .compose(ignored -> requireAbsent(batch, elsewhere(ids)));
    }

    private boolean mayHaveInserted(ShardWrite statement, Ok reply) {
      boolean updated =
          statement.rows().size() == 1
              && reply.affectedRows() == 2
              && !((Insert) batch.statement()).replaces();
      return reply.insertId() != 0 && !updated;
    }

    private static Future<Long> step(ShardWrite statement, Connections connections) {
      return statement.rows().size() < 2
          ? Future.succeededFuture(1L)
          : connections
              .to(statement.part().server())
              .ask("SELECT @@auto_increment_increment + 0 LIMIT 1")
              .map(rows -> rows.get(0).number(0));
    }
  }

  /** Follows {@link IdGeneration} where the gateway draws the ids. */
  public record DrawnCheck() implements WriteStep {
    @Override
    public Future<Ok> run(WriteBatch batch, Next next) {
      RoutedInsert routed = (RoutedInsert) batch.write();
      KeySql key = keyOfId(batch.table());
      Column column = key.inputs().get(0);
      List<KeyValue> ids =
          routed.numbers().stream()
              .filter(row -> routed.rows().generatesId(row, batch.execution()))
              .map(
                  row ->
                      value(
                          key,
                          requireNonNull(routed.rows().part(row)),
                          routed.rows().fixed(column, row)))
              .toList();
      if (ids.isEmpty()) {
        return next.write(batch);
      }
      return requireAbsent(batch, ids)
          .compose(
              ignored ->
                  batch.atomically(
                      () ->
                          next.write(batch)
                              .compose(
                                  ok ->
                                      requireAbsent(batch, elsewhere(ids))
                                          .compose(
                                              same ->
                                                  ok.warnings() == 0
                                                      ? Future.succeededFuture(ok)
                                                      : requireNoRow(batch, column, ids).map(ok)),
                                  failure ->
                                      SqlError.is(failure, Duplicates.ERROR)
                                          ? requireNoRow(batch, column, ids)
                                              .compose(same -> Future.failedFuture(failure))
                                          : Future.failedFuture(failure))));
    }

    /** A duplicate in a row's own table may be of its id, taken since the first probe. */
    private static Future<Void> requireNoRow(WriteBatch batch, Column column, List<KeyValue> ids) {
      String where =
          ids.stream()
              .map(id -> id.row().constant(column))
              .collect(joining(", ", " WHERE " + SqlBuilder.quoted(column.name()) + " IN (", ")"));
      return onAll(batch, part -> "SELECT 1 FROM " + part.sql() + where)
          .compose(
              rows ->
                  rows.isEmpty() ? Future.succeededFuture() : Future.failedFuture(new IdTaken()));
    }
  }
}
