package io.quire.router.engine;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.StatementTemplate;
import io.quire.router.backend.Values;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;

/** A merge of the first few rows of a list, whose statements the servers keep prepared. */
public final class PreparedMerge {
  /** Each connection keeps the client's text, comments and all, once for each of its tables. */
  private static final int LONGEST_BYTES = 4096;

  private final Merge merge;
  private final List<Merge.Request> requests = new ArrayList<>();

  /** For a scan that {@link #suits}, from its start. */
  public PreparedMerge(Merge merge) {
    this.merge = merge;
    merge.scan().parts().forEach(part -> requests.add(requestOf(part)));
  }

  /** Whether it is short and reads plain columns of a whole table, which raises no warnings. */
  public static boolean suits(Scan scan) {
    return scan.select().where().isEmpty()
        && scan.select().tokens().sql().length <= LONGEST_BYTES
        && scan.selectsOnlyColumns()
        && scan.joins().isEmpty()
        && !scan.table().isUnion()
        && scan.visibility().allowsRounds();
  }

  /** As {@link Merge#runOn}. */
  public Future<Ok> runOn(Connections connections, Execution execution, RowSink sink) {
    return merge.send(requests, connections, execution, sink);
  }

  private Merge.Request requestOf(TableShard part) {
    byte[] start = merge.select(part, "").add(merge.scan().orderSql(part) + " LIMIT ").build();
    StatementTemplate query = new StatementTemplate(List.of(start, new byte[0]));
    Values values = new Values(merge.rowsAsked(part));
    return new Merge.Request(
        List.of(part),
        false,
        (result, connections, rows) -> connections.to(part.server()).query(query, values, rows));
  }
}
