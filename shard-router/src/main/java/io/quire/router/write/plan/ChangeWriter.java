package io.quire.router.write.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.WriteStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.gather.Staging;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.planner.WritePlanner;
import io.quire.router.sharding.Placement;
import io.quire.router.txn.Steps;
import io.quire.router.write.BatchWriter;
import io.quire.router.write.DmlRoute;
import io.quire.router.write.WritePipeline;
import io.quire.router.write.WriteTotals;
import io.quire.router.write.foreignkey.Cascade;
import io.quire.router.write.foreignkey.KeyPlacement;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Writes the staged rows of an UPDATE or DELETE by their keys, one table after another. */
final class ChangeWriter implements Staging.Batches {
  /** Longer lists of alternatives cost MySQL's optimizer more than they save. */
  private static final int KEYS_PER_STATEMENT = 200;

  private static final int KEYS_PER_LIST = 2_000;

  /**
   * Where a staged row has one table's values: any row number, its key, and its foreign values.
   *
   * @param foreign the assignments whose values are staged
   */
  record Layout(
      ChangedTable table, List<Assignment> foreign, int start, int keyStart, int valueStart) {
    List<String> identity(List<String> row) {
      return row.subList(start, valueStart);
    }

    List<String> key(List<String> row) {
      return row.subList(keyStart, keyStart + table.key().size());
    }

    List<String> values(List<String> row) {
      return row.subList(valueStart, valueStart + foreign.size());
    }
  }

  private final Dml change;
  private final List<Layout> layouts;
  private final WritePlanner batches;
  private final Planner planner;
  private final Execution run;
  private final WriteTotals totals;
  private final boolean assignsId;
  private Layout current;
  private List<String> latest = List.of();
  private @Nullable String lastId;

  ChangeWriter(
      Dml change, List<Layout> layouts, WritePlanner batches, Planner planner, Execution run) {
    this.change = change;
    this.layouts = layouts;
    this.batches = batches;
    this.planner = planner;
    this.run = run;
    this.totals = new WriteTotals(change.ignore());
    this.assignsId = change.tokens().facts().calls("LAST_INSERT_ID");
    this.current = layouts.get(0);
  }

  @Override
  public void startPass(int index) {
    current = layouts.get(index);
    latest = List.of();
  }

  @Override
  public Future<?> write(List<List<String>> rows) {
    List<List<String>> fresh = rows.stream().filter(this::isNew).toList();
    return byTable(fresh)
        .compose(
            tables ->
                tables.isEmpty()
                    ? Steps.inTurn(
                        groups(fresh, assignsId || takesOneOfEqualRows() ? 1 : KEYS_PER_STATEMENT),
                        this::send)
                    : sendTogether(tables, fresh.size()).mapEmpty());
  }

  /** Rows that follow each other and get the same values share a statement. */
  private List<List<List<String>>> groups(List<List<String>> rows, int most) {
    List<List<List<String>>> groups = new ArrayList<>();
    for (List<String> row : rows) {
      List<List<String>> open = groups.isEmpty() ? List.of() : groups.get(groups.size() - 1);
      if (open.isEmpty()
          || open.size() == most
          || !current.values(open.get(0)).equals(current.values(row))) {
        groups.add(new ArrayList<>());
      }
      groups.get(groups.size() - 1).add(row);
    }
    return groups;
  }

  /**
   * By its number, each physical table's rows. Empty if a step must see all rows in their order.
   */
  private Future<Map<Integer, List<List<String>>>> byTable(List<List<String>> rows) {
    ShardedTable table = current.table.relation().sharded();
    Placement placement = table == null ? null : table.placement();
    if (table == null
        || placement == null
        || rows.size() < 2
        || current.table.keyless()
        || assignsId
        || change.tokens().facts().assigns()) {
      return Future.succeededFuture(Map.of());
    }
    WriteStatement first = parse(sql(rows.subList(0, 1), false));
    return PlanInputFetcher.run(planner, run, context -> batches.plan(first, context))
        .compose(
            plan ->
                plan instanceof WritePipeline pipeline && pipeline.steps().isEmpty()
                    ? place(rows, table, placement)
                    : Future.succeededFuture(Map.of()));
  }

  private Future<Map<Integer, List<List<String>>>> place(
      List<List<String>> rows, ShardedTable table, Placement placement) {
    int column = current.table.key().indexOf(placement.keyType().column());
    return new KeyPlacement(table, List.of(), planner, run)
        .shardKeys(
            placement.keyType(), rows.stream().map(row -> current.key(row).get(column)).toList())
        .map(
            keys -> {
              Map<Integer, List<List<String>>> placed = new TreeMap<>();
              boolean known = keys.stream().allMatch(Optional::isPresent);
              for (int i = 0; known && i < rows.size(); i++) {
                placed
                    .computeIfAbsent(
                        placement.tableOf(keys.get(i).orElseThrow()), part -> new ArrayList<>())
                    .add(rows.get(i));
              }
              return placed;
            });
  }

  private Future<?> sendTogether(Map<Integer, List<List<String>>> tables, int rows) {
    ShardedTable table = requireNonNull(current.table.relation().sharded());
    boolean listed = current.table.listedKey() != null;
    List<DmlRoute.Routed> changes = new ArrayList<>();
    tables.forEach(
        (position, own) ->
            groups(own, listed ? KEYS_PER_LIST : KEYS_PER_STATEMENT)
                .forEach(
                    group ->
                        changes.add(
                            new DmlRoute.Routed(
                                (Dml) parse(sql(group, listed)).body(),
                                List.of(table.parts().get(position))))));
    Execution part = run.with(run.settings());
    return new WritePipeline(
            "Write", "", changes.get(0).dml(), table, new IndependentChanges(changes), List.of())
        .run(part, RowSink.DISCARD)
        .map(ok -> note(ok, rows, part));
  }

  private WriteStatement parse(byte[] sql) {
    return (WriteStatement) Statement.parse(sql, change.tokens().dialect());
  }

  /** A join may find a row more than once, and an outer one may give NULLs in its place. */
  private boolean isNew(List<String> row) {
    if (change.from().tables().size() == 1) {
      return true;
    }
    List<String> before = latest;
    latest = current.identity(row);
    return !latest.equals(before) && !latest.get(0).equals("NULL");
  }

  /**
   * Without a key, each staged row changes one row that equals it. That may be one which an earlier
   * change has made equal, and the table ends up the same. A DELETE that treats all equal rows
   * alike needs no such care.
   */
  private boolean takesOneOfEqualRows() {
    StatementFacts facts = change.tokens().facts();
    return current.table.keyless()
        && (!change.deletes()
            || change.limit() != null
            || facts.hasCall(Call::isVolatile)
            || facts.assigns());
  }

  private Future<?> send(List<List<String>> rows) {
    Execution part = run.with(run.settings());
    return new BatchWriter(batches, planner, part, run.settings())
        .write(current.table.relation().name(), sql(rows, false), change.tokens().dialect())
        .map(ok -> note(ok, rows.size(), part));
  }

  private Ok note(Ok reply, int rows, Execution part) {
    requireAllFound(reply, rows);
    totals.addChange(reply);
    run.diagnostics().absorbWarnings(part.diagnostics());
    noteId(reply, part.diagnostics().generatedId());
    return reply;
  }

  /** A change of one table may have changed another's keys, by a cascade or a trigger. */
  private void requireAllFound(Ok reply, int rows) {
    if (change.deletes()) {
      for (Layout each : layouts) {
        Cascade.requireNoneMoved(
            reply,
            rows,
            each.table.relation().name(),
            current.table.relation().name(),
            current.table.key(),
            run);
      }
    }
    boolean counted = takesOneOfEqualRows() || (!change.deletes() && layouts.size() > 1);
    long found = change.deletes() ? reply.affectedRows() : WriteTotals.matched(reply);
    if (counted && !change.ignore() && found < rows) {
      throw Errors.unsupported(
          "a write that cannot find its rows of " + current.table.relation().name() + " again",
          "Change one table at a time, and give it a primary key.");
    }
  }

  /** The last call of LAST_INSERT_ID(value) counts. */
  private void noteId(Ok reply, @Nullable String noted) {
    String id =
        noted != null || reply.insertId() == 0 ? noted : Long.toUnsignedString(reply.insertId());
    if (assignsId && id != null) {
      lastId = id;
      run.diagnostics().noteGeneratedId(id);
    }
  }

  /**
   * @param listed whether to name the rows by their {@link ChangedTable#listedKey}
   */
  private byte[] sql(List<List<String>> rows, boolean listed) {
    ChangedTable table = current.table;
    SqlBuilder sql =
        new SqlBuilder(change.tokens())
            .add(change.deletes() ? "DELETE " : "UPDATE ")
            .add(change.ignore() ? "IGNORE " : "");
    boolean aliased = !change.deletes() || change.from().tables().size() == 1;
    sql.add(change.deletes() ? "FROM " : "")
        .add(aliased ? table.reference().named() : requireNonNull(table.reference().name()).span());
    String separator = " SET ";
    for (Assignment assignment : table.assignments()) {
      sql.add(separator + SqlBuilder.quoted(assignment.column().name()) + " = ");
      separator = ", ";
      int staged = current.foreign.indexOf(assignment);
      sql.add(staged < 0 ? "" : current.values(rows.get(0)).get(staged))
          .add(staged < 0 ? assignment.value().span() : Span.EMPTY);
    }
    Stream<List<String>> keys = rows.stream().map(current::key);
    sql.add(
        listed
            ? keys.map(key -> key.get(0))
                .collect(
                    joining(
                        ", ",
                        " WHERE "
                            + SqlBuilder.quoted(requireNonNull(table.listedKey()).name())
                            + " IN (",
                        ") "))
            : keys.map(table::condition).collect(joining(" OR ", " WHERE ", " ")));
    if (takesOneOfEqualRows()) {
      return sql.add("LIMIT 1").build();
    }
    // The order can decide whether a unique or foreign key is broken on the way.
    return sql.add(change.orderBy().hasQuery() ? Span.EMPTY : change.orderBy().span()).build();
  }

  @Override
  public Ok reply(Ok staged) {
    Ok ok = totals.addWarnings(staged.warnings()).ofChange(change.deletes());
    return lastId == null
        ? ok
        : new Ok(
            ok.affectedRows(),
            Long.parseUnsignedLong(lastId),
            ok.status(),
            ok.warnings(),
            ok.info());
  }
}
