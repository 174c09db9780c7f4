package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.ConditionParser;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.SingleTableDml;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.engine.StrictMode;
import io.quire.router.engine.Write;
import io.quire.router.engine.WriteResultMerger;
import io.quire.router.schema.Column;
import io.quire.router.sharding.Placement;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** Sends an UPDATE or DELETE to the physical tables in which it can find rows. */
final class UpdateDeletePlanner {
  private final Planner planner;

  UpdateDeletePlanner(Planner planner) {
    this.planner = planner;
  }

  Future<Operator> plan(SingleTableDml change, ShardedTable table, Execution execution) {
    return parts(change, table, execution)
        .compose(
            parts ->
                destination(change, table, execution)
                    .map(home -> write(change, table, parts, home, execution)));
  }

  Future<List<TableShard>> parts(SingleTableDml change, ShardedTable table, Execution execution) {
    return Planning.run(
        planner,
        execution,
        context ->
            context.prune(
                change.tokens(), ConditionParser.parse(change.tokens(), change.where()), table));
  }

  /** The table in which the rows would belong afterwards, or none if their key stays as it is. */
  private Future<Optional<TableShard>> destination(
      SingleTableDml change, ShardedTable table, Execution execution) {
    Tokens tokens = change.tokens();
    Placement placement = requireNonNull(table.placement());
    Column key = placement.keyType().column();
    List<Span> values = new ArrayList<>();
    for (Assignment assignment : change.assignments()) {
      ColumnName source = ColumnName.parse(tokens, assignment.value());
      if (assigns(assignment, key, table) && (source == null || !key.isNamed(source.name()))) {
        values.add(assignment.value());
      }
    }
    if (values.isEmpty()) {
      return Future.succeededFuture(Optional.empty());
    }
    if (values.size() > 1 || Literal.parse(tokens, values.get(0)) == null) {
      throw Errors.unsupported(
          "setting the shard key " + key.name() + " to an expression, which could move a row",
          "Delete the row and insert it again.");
    }
    // With IGNORE a bad value gives the key that it would be cut to, and the real statement its
    // error.
    return new StoredKeys(tokens, table, key, planner, execution, true)
        .of(values)
        .map(
            stored -> {
              ShardedTable.Change altering = table.change();
              if (altering != null && stored.get(0).constant() != null) {
                throw TableErrors.duringChange(
                    table.name(), altering.statement(), "this value for its shard key");
              }
              return Optional.of(table.parts().get(placement.tableOf(stored.get(0).key())));
            });
  }

  private static Operator write(
      SingleTableDml change,
      ShardedTable table,
      List<TableShard> found,
      Optional<TableShard> destination,
      Execution execution) {
    Long limit = change.limit();
    List<TableShard> parts = limit != null && limit == 0 ? found.subList(0, 1) : found;
    if (limit != null && parts.size() > 1) {
      throw Errors.unsupported(
          "UPDATE or DELETE with LIMIT over several physical tables of " + table.name(),
          "Fix the shard key in the WHERE clause, or leave the LIMIT out.");
    }
    List<TableShard> targets = destination.map(List::of).orElse(parts);
    Tokens tokens = change.tokens();
    boolean assignsLastId = PushdownWrites.assignsLastId(tokens, new Span(0, tokens.size()));
    if (assignsLastId && parts.size() > 1) {
      throw Errors.unsupported(
          "LAST_INSERT_ID(value) over several physical tables of " + table.name(),
          "Fix the shard key in the WHERE clause.");
    }
    Charset charset = tokens.dialect().charset();
    Write.LastId lastId = assignsLastId ? Write.LastId.ASSIGNS : Write.LastId.NOTHING;
    List<Write.Step> guards =
        parts.stream()
            .filter(part -> destination.isPresent() && !targets.contains(part))
            .map(
                part ->
                    new Write.Step(part, () -> anyRow(change, part), charset, List.of(), lastId))
            .toList();
    List<Write.Step> steps =
        targets.stream()
            .map(part -> new Write.Step(part, () -> sql(change, part), charset, List.of(), lastId))
            .toList();
    if (guards.size() + steps.size() > 1) {
      PushdownWrites.refuseSeededDefaults(tokens, table, null);
    }
    if (guards.size() + steps.size() > 1 || !execution.clocksAgree()) {
      PushdownWrites.shareClock(change.tokens(), table, execution);
    }
    Column id = table.globalId();
    boolean setsId =
        id != null && change.assignments().stream().anyMatch(each -> assigns(each, id, table));
    return new Write(
        change.assignments().isEmpty() ? "Delete" : "Update",
        table,
        guards,
        !guards.isEmpty() && StrictMode.appliesTo(tokens, execution.settings()),
        steps,
        WriteResultMerger::ofChanges,
        id != null && setsId ? new GlobalIds(tokens, table, id, execution)::passHighest : null);
  }

  private static byte[] sql(SingleTableDml change, TableShard part) {
    Tokens tokens = change.tokens();
    Span rest = new Span(change.table().span().to(), tokens.size());
    return new SqlBuilder(tokens)
        .addAllBefore(change.table().span().from())
        .add(part.sql() + " ")
        .add(
            rest,
            change.alias() == null ? requalified(tokens, rest, change.table(), part) : Map.of())
        .build();
  }

  private static byte[] anyRow(SingleTableDml change, TableShard part) {
    String alias = Objects.requireNonNullElse(change.alias(), change.table().name());
    return new SqlBuilder(change.tokens())
        .add(
            "SELECT 1 FROM "
                + part.sql()
                + " AS "
                + SqlBuilder.quoted(alias)
                + (change.where().isEmpty() ? "" : " WHERE "))
        .add(change.where())
        .add(" LIMIT 1 FOR UPDATE")
        .build();
  }

  /** Refuses a column that it does not know, since MySQL might yet take it for the key. */
  static boolean assigns(Assignment assignment, Column key, ShardedTable table) {
    Column column = table.schema().column(assignment.column().name());
    ShardedTable.Change altering = table.change();
    if (column == null && altering != null) {
      throw TableErrors.duringChange(
          table.name(), altering.statement(), "setting " + assignment.column().name());
    }
    if (column == null) {
      throw Errors.unsupported(
          "setting "
              + assignment.column().name()
              + ", which "
              + table.name()
              + " did not have when the gateway last looked");
    }
    return column.equals(key);
  }

  /** Replacements that turn {@code logical.column} into {@code physical.column}. */
  static Map<Span, String> requalified(
      Tokens tokens, Span span, TableName logical, TableShard part) {
    Map<Span, String> replacements = new HashMap<>();
    for (int i = span.from(); i < span.to(); i++) {
      if (tokens.isName(i) && tokens.is(i + 1, ".") && tokens.name(i).equals(logical.name())) {
        replacements.put(Span.at(i), SqlBuilder.quoted(part.table().name()));
      }
    }
    return replacements;
  }
}
