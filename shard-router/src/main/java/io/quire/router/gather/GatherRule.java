package io.quire.router.gather;

import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.router.engine.Operator;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.QueryRule;
import io.quire.router.planner.SessionView;
import java.util.List;

/** The last rule, which takes any statement that reads: home runs it on gathered rows. */
public final class GatherRule implements QueryRule {
  @Override
  public Operator plan(Statement query, PlanContext context) {
    return plan(query, context, true);
  }

  private static Operator plan(Statement query, PlanContext context, boolean mayLookUp) {
    SessionView session = context.session();
    List<byte[]> columns = context.describe(query.text().sql()).columns();
    // MySQL locks the rows that SET and DO read, which only a longer transaction can tell.
    boolean locks =
        (query.verb() == Verb.SET || query.verb() == Verb.DO) && session.inTransaction();
    GatherPlanner planner = new GatherPlanner(context);
    Binder binder = planner.bind(query.text());
    Operator lookup =
        mayLookUp
            ? new LookupJoinPlanner(binder, context)
                .plan(query, (again, later) -> plan(again, later, false))
            : null;
    return lookup != null
        ? lookup
        : planner.query(
            query.text(),
            binder,
            columns,
            session.selectLimit(),
            locks ? "LOCK IN SHARE MODE" : "");
  }
}
