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
import io.quire.protocol.wire.Ok;
import io.quire.router.engine.Execution;
import io.quire.router.gather.Staging;
import io.quire.router.planner.Planner;
import io.quire.router.planner.WritePlanner;
import io.quire.router.txn.Steps;
import io.quire.router.write.BatchWriter;
import io.quire.router.write.WriteTotals;
import io.quire.router.write.foreignkey.Cascade;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes the staged rows of an UPDATE or DELETE by their keys, one table after another. */
final class ChangeWriter implements Staging.Batches {
  /** Longer lists of alternatives cost MySQL's optimizer more than they save. */
  private static final int KEYS_PER_STATEMENT = 200;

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
    int most = assignsId || takesOneOfEqualRows() ? 1 : KEYS_PER_STATEMENT;
    List<List<List<String>>> groups = new ArrayList<>();
    for (List<String> row : rows) {
      if (isNew(row)) {
        List<List<String>> open = groups.isEmpty() ? List.of() : groups.get(groups.size() - 1);
        if (open.isEmpty()
            || open.size() == most
            || !current.values(open.get(0)).equals(current.values(row))) {
          groups.add(new ArrayList<>());
        }
        groups.get(groups.size() - 1).add(row);
      }
    }
    return Steps.inTurn(groups, this::send);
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
        .write(current.table.relation().name(), sql(rows), change.tokens().dialect())
        .map(
            ok -> {
              requireAllFound(ok, rows.size());
              totals.addChange(ok);
              run.diagnostics().absorbWarnings(part.diagnostics());
              noteId(ok, part.diagnostics().generatedId());
              return ok;
            });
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

  private byte[] sql(List<List<String>> rows) {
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
    sql.add(
        rows.stream()
            .map(row -> table.condition(current.key(row)))
            .collect(joining(" OR ", " WHERE ", " ")));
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
