package io.quire.router.planner;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Seeds;
import io.quire.protocol.sql.SingleTableDml;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.broadcast.BroadcastWrite;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.SingleTable;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Plans the statements that the shards can run on their own tables. */
public final class PushdownPlanner {
  private final SelectPlanner selects;
  private final InsertPlanner inserts;
  private final UpdateDeletePlanner changes;
  private final ListingAccess listings;
  private final PlanCache keptPlans = new PlanCache();

  /** The rules are tried in order. */
  public PushdownPlanner(List<SelectRule> rules, ListingAccess listings) {
    this.listings = listings;
    TextWeights weights = new TextWeights();
    this.selects = new SelectPlanner(rules, weights);
    this.inserts = new InsertPlanner(weights);
    this.changes = new UpdateDeletePlanner(weights);
  }

  /** The plan for a statement in which this table is the only one. */
  public Future<Operator> plan(Tokens tokens, ShardedTable table, Execution execution) {
    int homebound = firstHomebound(tokens, execution.catalog());
    if (homebound >= 0) {
      throw Errors.unsupported(
          "'" + tokens.text(Span.at(homebound)) + "' in a write of a sharded table");
    }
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
      case "UPDATE", "DELETE" -> changes.plan(SingleTableDml.parse(tokens), table, execution);
      default ->
          scan(QueryBlock.parse(tokens, 0), selectLimit, execution)
              .map(scan -> scan.map(each -> choose(each, execution)).orElseThrow());
    };
  }

  public ListingAccess listings() {
    return listings;
  }

  public PlanCache keptPlans() {
    return keptPlans;
  }

  public SelectPlanner selects() {
    return selects;
  }

  /** A whole statement as a read of physical tables. Empty if it needs more than each shard has. */
  public Future<Optional<Scan>> scan(QueryBlock block, Limit selectLimit, Execution execution) {
    Tokens tokens = block.tokens();
    boolean local =
        !block.has(QueryBlock.Clause.INTO)
            && firstHomebound(tokens, execution.catalog()) < 0
            && !tokens.any(i -> i > 0 && (tokens.is(i, "SELECT") || tokens.is(i, "TABLE")));
    Colocation.Split split =
        local ? Colocation.of(tokens, block.from(), execution.catalog()) : null;
    return split == null
        ? Future.succeededFuture(Optional.empty())
        : selects.scan(block, split, selectLimit, execution).map(Optional::of);
  }

  /** Null if the physical tables' answers must be gathered. */
  public @Nullable Operator choose(Scan scan, Execution execution) {
    // Each server would read the tables that it does not lock in a snapshot of its own.
    if (scan.visibility() == Visibility.PARTLY_LOCKED
        && !scan.joins().isEmpty()
        && scan.parts().size() > 1
        && execution.transactions().characteristics(execution.settings()).isolation()
            == Isolation.READ_COMMITTED) {
      return null;
    }
    Operator chosen = selects.choose(scan);
    if (!(chosen instanceof SingleTable) || !execution.clocksAgree()) {
      shareClock(scan.select().tokens(), scan.table(), execution);
    }
    return chosen != null && !execution.staleness().isZero() && scan.select().isOnlyCounts()
        ? selects.recentCount(scan, chosen)
        : chosen;
  }

  /** Whether an UPDATE or DELETE may find rows in several physical tables. */
  public Future<Boolean> spansTables(
      SingleTableDml change, ShardedTable table, Execution execution) {
    return changes
        .parts(change, table, execution)
        .map(parts -> parts.size() > 1 && !Long.valueOf(0).equals(change.limit()));
  }

  /** Where a statement first assigns a variable or calls a stored function, or -1. */
  private static int firstHomebound(Tokens tokens, Catalog catalog) {
    Set<String> routines = catalog.homeObjects().routines();
    for (int i = 0; i < tokens.size(); i++) {
      if ((tokens.kind(i) == TokenKind.USER_VARIABLE && tokens.is(i + 1, ":="))
          || routines.contains(tokens.function(i))) {
        return i;
      }
    }
    return -1;
  }

  /** What would mean something else on a shard's connection than on the client's own. */
  public static void refuseWhatShardsLack(Tokens tokens) {
    if (tokens.setsVariable()) {
      throw Errors.unsupported("SET_VAR hints on a sharded table", "Use SET.");
    }
    for (int i = 0; i < tokens.size(); i++) {
      String function = tokens.function(i);
      if (tokens.is(i, ";")
          || Words.NAMED_LOCKS.contains(function)
          || (function.equals("LAST_INSERT_ID") && !Words.WRITES.contains(tokens.keyword(0)))
          || function.equals("AGAINST")) {
        throw Errors.unsupported(
            "'" + tokens.text(Span.at(i)) + "' in a statement on a sharded table");
      }
    }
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
