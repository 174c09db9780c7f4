package io.quire.router.plan;

import io.quire.router.broadcast.BroadcastWrite;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.error.Errors;
import io.quire.router.exec.Execution;
import io.quire.router.exec.Operator;
import io.quire.router.schema.TypeKind;
import io.quire.router.sql.Change;
import io.quire.router.sql.Insert;
import io.quire.router.sql.Limit;
import io.quire.router.sql.Select;
import io.quire.router.sql.Span;
import io.quire.router.sql.TokenKind;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import io.vertx.core.Future;
import java.util.List;
import java.util.stream.IntStream;

/** Plans SELECT, INSERT, REPLACE, UPDATE and DELETE on one sharded table. */
public final class Planner {
  private final SelectPlanner selects;
  private final InsertPlanner inserts;
  private final ChangePlanner changes;

  /** The rules are tried in order. */
  public Planner(List<SelectRule> rules) {
    TextWeights weights = new TextWeights();
    this.selects = new SelectPlanner(rules, weights);
    this.inserts = new InsertPlanner(weights);
    this.changes = new ChangePlanner(weights);
  }

  /** The plan for a statement in which this table is the only one. */
  public Future<Operator> plan(Tokens tokens, ShardedTable table, Execution execution) {
    refuseWhatShardsLack(tokens, execution.catalog());
    Limit selectLimit = execution.takeSelectLimit();
    String verb = tokens.keyword(0);
    if (table.isUnion() && Words.WRITES.contains(verb)) {
      throw Errors.readOnlyUnion(table.name());
    }
    if (table.isBroadcast()) {
      return Future.succeededFuture(BroadcastWrite.plan(tokens, table, execution));
    }
    return switch (verb) {
      case "INSERT", "REPLACE" -> inserts.plan(Insert.parse(tokens), table, execution);
      case "UPDATE", "DELETE" -> changes.plan(Change.parse(tokens), table, execution);
      default -> selects.plan(Select.parse(tokens), table, selectLimit, execution);
    };
  }

  /** What would mean something else on a shard's connection than on the client's own. */
  private static void refuseWhatShardsLack(Tokens tokens, Catalog catalog) {
    if (tokens.setsVariable()) {
      throw Errors.unsupported("SET_VAR hints on a sharded table", "Use SET.");
    }
    for (int i = 0; i < tokens.size(); i++) {
      String function = tokens.function(i);
      if ((tokens.kind(i) == TokenKind.USER_VARIABLE && tokens.is(i + 1, ":="))
          || tokens.is(i, ";")
          || Words.NAMED_LOCKS.contains(function)
          || (function.equals("LAST_INSERT_ID") && !Words.WRITES.contains(tokens.keyword(0)))
          || function.equals("AGAINST")
          || catalog.homeObjects().routines().contains(function)) {
        throw Errors.unsupported(
            "'" + tokens.text(Span.at(i)) + "' in a statement on a sharded table");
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
