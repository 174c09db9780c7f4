package io.quire.counter.query;

import io.quire.counter.store.Buckets;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.StatementTemplate;
import io.quire.router.backend.Values;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.LongStream;

/**
 * One shard's statement for {@link RankSearch.Levels#prefixSum}. Each row has a bucket of the
 * stretch or -1, the rows in it, and a part of the sum. Its numbers stand apart from its text, so
 * that all deep pages of a list without a filter share one prepared statement.
 */
final class PrefixSumQuery {
  /** Fills the terms up to their usual number, so that the text stays the same. */
  private static final BucketRange.Term NOTHING = new BucketRange.Term(0, new BucketRange(0, 1, 0));

  private final ShardQueries shard;
  private final Charset charset;
  private final List<byte[]> pieces = new ArrayList<>();
  private final LongStream.Builder numbers = LongStream.builder();

  PrefixSumQuery(
      ShardQueries shard,
      Set<String> combinations,
      BucketRange stretch,
      long firstSummed,
      long lastSummed) {
    this.shard = shard;
    this.charset = shard.scan().select().tokens().dialect().charset();
    List<BucketRange.Term> terms = new ArrayList<>(BucketRange.terms(firstSummed, lastSummed));
    while (terms.size() <= Buckets.TOP_LEVEL) {
      terms.add(NOTHING);
    }
    within("SELECT IF(", stretch);
    String before = ", bucket, -1), SUM(row_count), SUM(row_count * (";
    for (BucketRange.Term term : terms) {
      number(before, term.sign());
      within(" * (", term.stretch());
      before = ") + ";
    }
    within("))) FROM " + shard.baseRows(combinations) + " AND (", stretch);
    terms.forEach(term -> within(" OR ", term.stretch()));

    between(") GROUP BY 1 UNION ALL SELECT IF(", stretch.first(), stretch.last());
    number(", bucket DIV ", 1L << stretch.shift());
    between(", -1), SUM(delta), SUM(delta * (", firstSummed, lastSummed);
    between(
        ")) FROM " + shard.deltas(combinations) + " AND ",
        Math.min(firstSummed, stretch.first()),
        Math.max(lastSummed, stretch.last()));
    pieces.add(" GROUP BY 1".getBytes(charset));
  }

  Future<Ok> send(Connections connections, RowSink reader) {
    Connection connection = connections.to(shard.parts().get(0).server());
    StatementTemplate query = new StatementTemplate(pieces);
    Values values = new Values(numbers.build().toArray());
    return shard.scan().isFiltered()
        ? connection.query(query.with(values), reader)
        : connection.query(query, values, reader);
  }

  private void within(String before, BucketRange stretch) {
    number(before + "level = ", stretch.level());
    between(" AND ", stretch.first() >> stretch.shift(), stretch.last() >> stretch.shift());
  }

  private void between(String before, long first, long last) {
    number(before + "bucket BETWEEN ", first);
    number(" AND ", last);
  }

  private void number(String before, long value) {
    pieces.add(before.getBytes(charset));
    numbers.add(value);
  }
}
