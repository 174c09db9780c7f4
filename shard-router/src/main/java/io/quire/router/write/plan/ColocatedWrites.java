package io.quire.router.write.plan;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.statement.WriteStatement;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Operator;
import io.quire.router.planner.ColocatedWrite;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.ShardCapabilities;
import io.quire.router.schema.Column;
import io.quire.router.write.ColocatedRoute;
import io.quire.router.write.PrimaryKeys;
import io.quire.router.write.TriggerGuard;
import io.quire.router.write.WritePipeline;
import io.quire.router.write.WriteRule;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Spares a write its staging if its tables lie together, and no step has to see its rows. Each
 * physical table is then sent the client's statement.
 */
record ColocatedWrites(List<WriteRule> rules, PlanContext context) {
  /** Takes what stages the write, which may yet turn out to be needed. */
  @Nullable Operator plan(WriteStatement written, Function<PlanContext, Operator> staging) {
    // Without locks on gaps a moving row could be missed, and a query would read its own snapshot.
    if (!context.session().isolation().locksGaps()
        || written.facts().calls("LAST_INSERT_ID")
        || ShardCapabilities.firstHomeOnly(written.text(), context.catalog()).isPresent()) {
      return null;
    }
    try {
      From.Table plain =
          written.body() instanceof Dml dml ? PlainJoin.plainTable(dml, context.catalog()) : null;
      WritePipeline pipeline = plan(written.body(), plain);
      return plain == null || pipeline == null
          ? pipeline
          : PlainJoin.plan(pipeline, plain, staging, context);
    } catch (SqlError notFollowed) {
      // Staging first has MySQL say whether it is valid.
      return null;
    }
  }

  private @Nullable WritePipeline plan(Modification statement, From.@Nullable Table open) {
    ColocatedWrite write =
        statement instanceof Dml dml ? change(dml, open) : insert((Insert) statement);
    if (write == null) {
      return null;
    }
    ShardedTable table = write.table();
    TriggerGuard.check(statement, table);
    String verb = statement instanceof Dml dml ? (dml.deletes() ? "Delete" : "Update") : "Insert";
    return table.unsteadyDefaults().isEmpty()
            && rules.stream().allMatch(rule -> rule.stepFor(statement, table) == null)
        ? new WritePipeline(
            "Write", verb, statement, table, new ColocatedRoute(statement, write), List.of())
        : null;
  }

  private @Nullable ColocatedWrite change(Dml dml, From.@Nullable Table open) {
    PrimaryKeys.refuseUnderSafeUpdates(dml, context.session().settings(), "a join or subquery");
    // MariaDB allows no alias in a DELETE of one table.
    boolean takesAlias =
        !(dml.deletes() && dml.targets().isEmpty() && context.catalog().facts().isMariaDb());
    ColocatedWrite write = takesAlias ? ColocatedWrite.of(dml, open, context) : null;
    return write != null && KeyConstraints.plan(dml, write.table()) == null ? write : null;
  }

  private @Nullable ColocatedWrite insert(Insert insert) {
    String name = insert.table().name();
    ShardedTable table = context.catalog().isMapped(name) ? context.catalog().table(name) : null;
    if (table == null || table.placement() == null) {
      return null;
    }
    Column key = requireNonNull(table.placement()).keyType().column();
    // The physical table cannot go by the logical one's name here.
    boolean qualifies =
        new Expression(insert.tokens(), insert.columnList()).hasQualifiedName()
            || insert.tail().qualifiers().stream()
                .anyMatch(each -> each.name().equalsIgnoreCase(name));
    // A counter's triggers change what REPLACE counts.
    return insert.replaces()
            || qualifies
            || insert.tail().hasQuery()
            || insert.tail().isVolatile()
            || table.autoIncrement() != null
            || !table.spanningKeys().isEmpty()
            || insert.onDuplicate().stream().anyMatch(each -> key.isNamed(each.column().name()))
        ? null
        : ColocatedWrite.of(insert, table, context);
  }
}
