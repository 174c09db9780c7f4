package io.quire.router.engine;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.StatementTemplate;
import io.quire.router.backend.Values;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A merge of few rows whose statements the servers keep prepared. The pages of one list share them,
 * since they differ only in their LIMIT and in the dates between which they lie.
 */
public final class PreparedMerge {
  private static final Pattern DATE = Pattern.compile("'(\\d{4}-[-\\d :.]+)'");

  /** Each connection keeps the client's text, comments and all, once for each of its tables. */
  private static final int LONGEST_BYTES = 4096;

  private final Merge merge;
  private final List<String> aroundDates = new ArrayList<>();
  private final List<String> dates = new ArrayList<>();
  private final List<Merge.Request> requests = new ArrayList<>();

  /** For a scan that {@link #suits}, with a start in which only dates vary. */
  public PreparedMerge(Merge merge) {
    this.merge = merge;
    String where = merge.start().isEmpty() ? "" : " WHERE " + merge.start();
    int end = 0;
    for (Matcher date = DATE.matcher(where); date.find(); end = date.end()) {
      aroundDates.add(where.substring(end, date.start()));
      dates.add(date.group(1));
    }
    aroundDates.add(where.substring(end) + merge.scan().orderSql() + " LIMIT ");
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
    Charset charset = merge.scan().select().tokens().dialect().charset();
    List<byte[]> pieces = new ArrayList<>();
    SqlBuilder start = merge.select(part, "");
    for (String text : aroundDates) {
      pieces.add(pieces.isEmpty() ? start.add(text).build() : text.getBytes(charset));
    }
    pieces.add(new byte[0]);
    StatementTemplate query = new StatementTemplate(pieces);
    Values values = new Values(dates, merge.rowsAsked(part));
    return new Merge.Request(
        List.of(part),
        false,
        (result, connections, rows) -> connections.to(part.server()).query(query, values, rows));
  }
}
