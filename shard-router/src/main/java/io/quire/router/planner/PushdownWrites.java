package io.quire.router.planner;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Seeds;
import io.quire.protocol.sql.SingleTableDml;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.broadcast.BroadcastWrite;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import io.vertx.core.Future;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Plans the writes that the shards can run on their own tables. */
public record PushdownWrites(Planner planner) {
  /** The plan for a write in which this table is the only one. */
  public Future<Operator> plan(Tokens tokens, ShardedTable table, Execution execution) {
    Span homeOnly = ShardCapabilities.firstHomeOnly(tokens, execution.catalog()).orElse(null);
    if (homeOnly != null) {
      throw Errors.unsupported("'" + tokens.text(homeOnly) + "' in a write of a sharded table");
    }
    execution.takeSelectLimit();
    if (table.isUnion()) {
      throw Errors.readOnlyUnion(table.name());
    }
    if (table.isBroadcast()) {
      return Future.succeededFuture(BroadcastWrite.plan(tokens, table, execution));
    }
    return tokens.is(0, "INSERT") || tokens.is(0, "REPLACE")
        ? new InsertPlanner(planner).plan(Insert.parse(tokens), table, execution)
        : new UpdateDeletePlanner(planner).plan(SingleTableDml.parse(tokens), table, execution);
  }

  /** Whether an UPDATE or DELETE may find rows in several physical tables. */
  public Future<Boolean> spansTables(
      SingleTableDml change, ShardedTable table, Execution execution) {
    return new UpdateDeletePlanner(planner)
        .parts(change, table, execution)
        .map(parts -> parts.size() > 1 && !Long.valueOf(0).equals(change.limit()));
  }

  /** For an INSERT whose rows are sent in several statements. */
  public static void refuseSeedsInUpsert(Tokens tokens, Span tail, TableSchema schema) {
    if (Seeds.in(tokens, tail, schema::has)) {
      throw Errors.unsupported(
          "RAND(seed) in the ON DUPLICATE KEY UPDATE of several rows", "Use RAND() or VALUES().");
    }
  }

  /**
   * The same for a column's default.
   *
   * @param listed the columns that the write gives values, or null if it leaves none out
   */
  static void refuseSeededDefaults(
      Tokens tokens, ShardedTable table, @Nullable List<String> listed) {
    for (String column : table.unsteadyDefaults()) {
      if (tokens.any(
              i ->
                  tokens.is(i, "DEFAULT")
                      || (tokens.is(i, "(") && tokens.is(i + 1, ")") && !tokens.isName(i - 1)))
          || (listed != null && listed.stream().noneMatch(column::equalsIgnoreCase))) {
        throw Errors.unsupported(
            "RAND(seed) as the default of " + table.name() + "." + column + ", for several rows",
            "Give the column its values, or leave the seed out.");
      }
    }
  }

  /** Calls without an argument have been replaced by their value before planning. */
  static boolean assignsLastId(Tokens tokens, Span span) {
    return IntStream.range(span.from(), span.to())
        .anyMatch(i -> tokens.function(i).equals("LAST_INSERT_ID"));
  }

  /** Makes the time one value for all physical tables, if the statement can observe it. */
  static void shareClock(Tokens tokens, ShardedTable table, Execution execution) {
    boolean byDefault =
        !tokens.is(0, "SELECT")
            && table.schema().columns().stream()
                .anyMatch(
                    column ->
                        column.extra().contains("default_generated")
                            || column.extra().contains("on update")
                            || column.kind() == TypeKind.TIMESTAMP);
    if (byDefault || tokens.any(i -> Words.CLOCK.contains(tokens.keyword(i)))) {
      execution.stopClock();
    }
  }
}
