package io.quire.router.write;

import io.quire.protocol.wire.Ok;
import io.quire.router.engine.ExplainNode;
import java.util.List;

/** A write whose physical tables are known. */
public interface RoutedWrite {
  /** In the map's order, unless it {@link #keepsOrder}. */
  List<ShardWrite> statements();

  /** Whether the order of its statements matters even between physical tables. */
  default boolean keepsOrder() {
    return false;
  }

  /** Joins the replies to the statements into the one that a single MySQL would give. */
  Ok merge(List<ShardWrite> sent, List<Ok> replies);

  default ExplainNode describe(String title) {
    return new ExplainNode(
        title,
        statements().stream()
            .map(each -> ExplainNode.sql(each.part() + ": ", each.sql().get(), each.charset()))
            .toList());
  }

  /** What the reply to one of its statements means for the client's. */
  default Ok reply(ShardWrite sent, Ok reply) {
    return reply;
  }
}
