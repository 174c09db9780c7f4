package io.quire.protocol.sql;

import java.util.List;

/** A call of an aggregate function. */
public record Aggregate(Call call) {
  /** In capitals. */
  public String function() {
    return call.name();
  }

  public Span span() {
    return call.span();
  }

  public Expression expression() {
    return new Expression(call.tokens(), call.span());
  }

  public boolean isDistinct() {
    return call.tokens().is(call.argumentList().from(), "DISTINCT");
  }

  /** All that its brackets hold. */
  public Expression argument() {
    return new Expression(call.tokens(), call.argumentList());
  }

  /** Its arguments, without the DISTINCT or ALL before them. */
  public List<Expression> operands() {
    Span list = call.argumentList();
    boolean quantified = isDistinct() || call.tokens().is(list.from(), "ALL");
    return new Expression(call.tokens(), new Span(list.from() + (quantified ? 1 : 0), list.to()))
        .members();
  }
}
