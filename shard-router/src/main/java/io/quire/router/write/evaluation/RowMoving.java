package io.quire.router.write.evaluation;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Execution;
import io.quire.router.metadata.DictionaryQueries;
import io.quire.router.move.MoveCounters;
import io.quire.router.move.MoveTracker;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.write.RowChange;
import io.quire.router.write.RowChanges;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteHook;
import io.quire.router.write.WriteStep;
import io.quire.router.write.unique.Duplicates;
import io.quire.router.write.unique.KeyProbe;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Gives each row whose shard key changes the physical table in which it then belongs. {@link
 * RowChanges} writes such a row as a delete and an insert, which nothing of the user's may notice.
 */
public record RowMoving() implements WriteStep {
  private static final int KEYS_PER_QUERY = 500;

  /** What UPDATE IGNORE skips a row for: unique and foreign keys, partitions and checks. */
  private static final int[] IGNORED = {Duplicates.ERROR, 1451, 1452, 1526, 3819, 4025};

  @Override
  public boolean needsRows() {
    return true;
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    ShardedTable table = batch.table();
    Placement placement = requireNonNull(table.placement());
    Column column = placement.keyType().column();
    List<String> constants =
        batch.rows().stream()
            .filter(row -> row.changes(column))
            .map(row -> requireNonNull(row.after()).constant(column))
            .distinct()
            .toList();
    return keys(batch, placement.keyType(), constants)
        .compose(
            keys -> {
              List<RowChange> rows = new ArrayList<>();
              for (RowChange row : batch.rows()) {
                Key key =
                    row.changes(column)
                        ? keys.get(requireNonNull(row.after()).constant(column))
                        : null;
                rows.add(key == null ? row : row.to(table.parts().get(placement.tableOf(key))));
              }
              List<TableShard> sources =
                  rows.stream().filter(RowChange::moves).map(RowChange::part).distinct().toList();
              return sources.isEmpty()
                  ? next.write(batch)
                  : requireUnnoticed(batch, sources)
                      .compose(ignored -> count(batch, rows))
                      .compose(ignored -> move(batch.withRows(rows), next));
            });
  }

  /**
   * Tells the statements that are visiting the physical tables meanwhile: see {@link MoveWatch}.
   */
  private static Future<Void> count(WriteBatch batch, List<RowChange> rows) {
    ShardedTable table = batch.table();
    List<Column> identity = new ArrayList<>(RowChanges.identifyingKey(table));
    identity.remove(requireNonNull(table.placement()).keyType().column());
    Map<Server, BitSet> slots = new HashMap<>();
    for (RowChange row : rows) {
      if (row.moves()) {
        BitSet own = slots.computeIfAbsent(row.part().server(), server -> new BitSet());
        if (identity.stream().anyMatch(row::changes)) {
          // Its earlier and later moves count in other slots.
          own.set(0, MoveCounters.SLOTS);
        } else {
          own.set(
              MoveCounters.slotOf(
                  identity.stream().map(requireNonNull(row.before())::constant).toList()));
        }
      }
    }
    MoveTracker tracker = batch.execution().catalog().moves();
    return Steps.inTurn(
        slots.entrySet(),
        each -> {
          MoveCounters counters = MoveCounters.of(table.rule(), each.getKey());
          return tracker
              .prepare(counters)
              .map(
                  ready -> {
                    batch
                        .execution()
                        .transactions()
                        .noteMoves(counters, each.getValue(), () -> tracker.forget(counters));
                    return counters;
                  });
        });
  }

  /** The insert has no IGNORE, or it could be skipped once its row has been deleted. */
  private static Future<Ok> move(WriteBatch batch, Next next) {
    return next.write(batch.with(new Verbatim(batch.execution(), batch.table())))
        .recover(
            failure ->
                batch.statement().ignore()
                        && batch.rows().size() == 1
                        && SqlError.is(failure, IGNORED)
                    ? Future.succeededFuture(
                        new Duplicates(batch).ignored((SqlError) failure, batch.rows().get(0)))
                    : Future.failedFuture(failure));
  }

  /** Has rows stored as they are: an id of 0, a date that the client's mode refuses, no trigger. */
  private record Verbatim(Execution execution, ShardedTable table) implements WriteHook {
    @Override
    public Future<?> before(Connections connections) {
      Variables lenient =
          execution
              .settings()
              .variables()
              .with("sql_mode", "ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO");
      Variables session =
          table.triggers().all().isEmpty()
              ? lenient
              : lenient.withUserVariable(TableTriggers.SKIP_VARIABLE, "1");
      return Steps.together(connections.byServer().values(), each -> each.assume(session));
    }
  }

  private static Future<Void> requireUnnoticed(WriteBatch batch, List<TableShard> sources) {
    ShardedTable table = batch.table();
    ShardedTable.Change altering = table.change();
    if (altering != null) {
      throw TableErrors.duringChange(table.name(), altering.statement(), "moving a row");
    }
    Execution execution = batch.execution();
    boolean skipsAll = execution.settings().variables().get(TableTriggers.SKIP_VARIABLE) != null;
    for (TableTriggers.Trigger trigger : table.triggers().all()) {
      if (!trigger.skippable() || (trigger.event() == Ddl.Trigger.Event.UPDATE && !skipsAll)) {
        throw refusal(table, "the trigger " + trigger.name() + " would not fire as for an UPDATE");
      }
    }
    return Steps.inTurn(
        sources.stream()
            .map(TableShard::table)
            .collect(groupingBy(PhysicalTable::database))
            .entrySet(),
        each ->
            new KeyProbe(execution)
                .ask(
                    each.getKey().server(),
                    DictionaryQueries.deleteCascadeSql(
                        each.getKey(), each.getValue().stream().map(PhysicalTable::name).toList()))
                .map(
                    found -> {
                      if (!found.isEmpty()) {
                        throw refusal(
                            table,
                            "the foreign key "
                                + found.get(0).text(0)
                                + " would take that for a deletion");
                      }
                      return found;
                    }));
  }

  private static SqlError refusal(ShardedTable table, String cause) {
    return Errors.unsupported(
        "moving a row of " + table.name() + " to another physical table, since " + cause,
        "Delete the row and insert it again.");
  }

  /** By its constant, the key of each value. Only a server knows the weights of a text. */
  private static Future<Map<String, Key>> keys(
      WriteBatch batch, KeyType type, List<String> constants) {
    Map<String, Key> keys = new HashMap<>();
    Collation collation = type.column().collation();
    List<String> texts = new ArrayList<>();
    for (String constant : constants) {
      if (constant.equals("NULL")) {
        keys.put(constant, Key.NULL);
      } else if (collation != null) {
        texts.add(constant);
      } else {
        keys.put(constant, type.ofShown(shown(type.column(), constant)));
      }
    }
    List<List<String>> groups = new ArrayList<>();
    for (int from = 0; from < texts.size(); from += KEYS_PER_QUERY) {
      groups.add(texts.subList(from, Math.min(texts.size(), from + KEYS_PER_QUERY)));
    }
    Execution execution = batch.execution();
    return Steps.inTurn(
            groups,
            group ->
                new KeyProbe(execution)
                    .ask(
                        execution.home(),
                        group.stream()
                            .map(
                                text ->
                                    "HEX(" + requireNonNull(collation).weightOf(text) + ") AS w")
                            .collect(joining(", ", "SELECT ", "")))
                    .onSuccess(
                        rows -> {
                          for (int i = 0; i < group.size(); i++) {
                            keys.put(group.get(i), type.ofShown(rows.get(0).text(i)));
                          }
                        }))
        .map(keys);
  }

  private static String shown(Column column, String constant) {
    return switch (column.kind()) {
      case INTEGER -> constant;
      case TIMESTAMP -> ValueCodec.epoch(constant);
      default -> constant.substring(constant.indexOf('\'') + 1, constant.length() - 1);
    };
  }
}
