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
    SessionView session = context.session();
    List<byte[]> columns = context.describe(query.text().sql()).columns();
    // MySQL locks the rows that SET and DO read, which only a longer transaction can tell.
    boolean locks =
        (query.verb() == Verb.SET || query.verb() == Verb.DO) && session.inTransaction();
    return new GatherPlanner(context)
        .query(query.text(), columns, session.selectLimit(), locks ? "LOCK IN SHARE MODE" : "");
  }
}
