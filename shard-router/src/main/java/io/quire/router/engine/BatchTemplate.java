package io.quire.router.engine;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The batched read of all queries of one fingerprint that need several physical tables. Any thread
 * may use it.
 */
public final class BatchTemplate {
  private static final int MOST_BYTES = 256 << 10;

  /** It keeps each table's part, and the statements in two forms, with and without markers. */
  private static final int COPIES = 5;

  /** After two reads in a row that had to be made again, no batch is tried for so long. */
  private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final Batchable sample;
  private final BatchedQuery query;
  private final ShortReads reads;
  private final boolean alwaysShort;
  private final boolean narrow;
  private final boolean findsOneRow;
  private volatile boolean latestFailed;
  private volatile long pausedUntil = System.nanoTime();

  private BatchTemplate(Batchable sample, QueryFingerprint fingerprint) {
    Scan scan = sample.scan();
    this.sample = sample;
    this.query = new BatchedQuery(sample, fingerprint);
    this.reads = new ShortReads(scan);
    this.alwaysShort = reads.isShortForAnyValues();
    this.narrow = reads.isNarrowRange(scan.condition());
    this.findsOneRow = scan.select().isRowByRow() && reads.findsAtMostOneRow(scan.condition());
  }

  /** Null unless the plan is a batched read, and would be one for other values too. */
  public static @Nullable BatchTemplate of(Operator plan, QueryFingerprint fingerprint) {
    if (!(plan instanceof Batchable sample) || !isSameForAnyValues(sample, fingerprint)) {
      return null;
    }
    BatchTemplate template = new BatchTemplate(sample, fingerprint);
    return template.query.hasAllGaps() && template.bytes() <= MOST_BYTES ? template : null;
  }

  /** Other values may let a lookup index or the counters answer, or start a page elsewhere. */
  private static boolean isSameForAnyValues(Batchable plan, QueryFingerprint fingerprint) {
    Scan scan = plan.scan();
    return scan.select().tokens().equals(fingerprint.tokens())
        && scan.joins().equals(Joins.NONE)
        && !scan.select().tokens().facts().hasSubquery()
        && (scan.table().rule().lookup().isEmpty() || !scan.isFiltered())
        && (!(plan instanceof ScanCount) || new ShortReads(scan).isShort())
        && (!(plan instanceof Merge merge) || merge.start().apply(scan.parts().get(0)).isEmpty())
        && plan.isBatched();
  }

  /** The scan of the query that was planned, whose values must not be used. */
  public Scan sample() {
    return sample.scan();
  }

  public boolean hasTotals() {
    return sample instanceof ScanTotals;
  }

  /** About how much memory it comes to hold. */
  public long bytes() {
    return COPIES * query.bytes();
  }

  /**
   * The plan for one query, or null if it has to be planned by itself.
   *
   * @param filter the sample's, with this query's values
   * @param planned plans the query by itself, should the batch fail
   */
  public @Nullable Operator bind(
      QueryFingerprint values,
      Condition filter,
      List<TableShard> parts,
      Visibility visibility,
      Function<Execution, Future<Operator>> planned) {
    if (parts.size() < 2
        || !visibility.allowsRounds()
        || (!alwaysShort && reads.isNarrowRange(filter) != narrow)) {
      return null;
    }
    Scan like = sample.scan();
    Scan scan =
        new Scan(like.select(), like.table(), parts, like.order(), like.limit(), visibility);
    return new Bound(scan, values, findsOneRow && reads.findsAtMostOneRow(filter), planned);
  }

  private void noteOutcome(boolean given) {
    if (!given && latestFailed) {
      pausedUntil = System.nanoTime() + PAUSE_NANOS;
    }
    latestFailed = !given;
  }

  private final class Bound implements Operator {
    private final Scan scan;
    private final QueryFingerprint values;
    private final boolean oneRow;
    private final Function<Execution, Future<Operator>> planned;

    Bound(
        Scan scan,
        QueryFingerprint values,
        boolean oneRow,
        Function<Execution, Future<Operator>> planned) {
      this.scan = scan;
      this.values = values;
      this.oneRow = oneRow;
      this.planned = planned;
    }

    @Override
    public String name() {
      return sample.name();
    }

    @Override
    public Future<ExplainNode> describe(Execution execution) {
      return planned.apply(execution).compose(plan -> plan.describe(execution));
    }

    @Override
    public Future<Ok> run(Execution execution, RowSink sink) {
      if (!alwaysShort && !narrow) {
        execution.admit(scan);
      }
      if (System.nanoTime() - pausedUntil < 0) {
        return unbatched(execution, sink);
      }
      return new BatchedRun(query, scan, values, execution)
          .tryGiving(oneRow, sink)
          .onSuccess(BatchTemplate.this::noteOutcome)
          .compose(
              given -> given ? Future.succeededFuture(Ok.NOTHING) : unbatched(execution, sink));
    }

    private Future<Ok> unbatched(Execution execution, RowSink sink) {
      return planned
          .apply(execution)
          .compose(
              plan ->
                  plan instanceof Batchable failed
                      ? failed.runUnbatched(execution, sink)
                      : plan.run(execution, sink));
    }
  }
}
