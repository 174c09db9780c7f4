package io.quire.counter.cache;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.LogicalResult;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.vertx.core.Future;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * A count for a client that has set {@code quire_staleness}: Redis's, if that is young enough, with
 * no word to MySQL.
 *
 * <p>An entry bears the time just before its snapshot was opened, by Redis's clock and by its
 * gateway's. It must be young by both, so that one wrong clock cannot make it seem so.
 */
record RecentCount(Scan scan, Operator exact, QueryCache cache) implements Operator {
  private static final String FIELD = "count";
  private static final int TIMES = 2;

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    CacheKey subject = subject(execution);
    if (subject == null) {
      return exact.run(execution, sink);
    }
    Need need = new Need(subject, execution, sink);
    return need.askRedis()
        .compose(
            ignored ->
                need.redisMillis == null
                    ? exact.run(execution, sink)
                    : cache.singleFlight().meet(need, execution).compose(met -> need.reply()));
  }

  @Override
  public Future<Boolean> isInstant(Execution execution) {
    return exact.isInstant(execution);
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return execution
        .describe(exact)
        .map(
            inner ->
                subject(execution) == null
                    ? inner
                    : new ExplainNode("RecentCount " + scan.table().name(), List.of(inner)));
  }

  private @Nullable CacheKey subject(Execution execution) {
    return execution.staleness().isZero()
            || !execution.transactions().isPlainAutocommit(execution.settings())
        ? null
        : cache.subjects().of(CacheKey.Kind.RECENT, scan, execution);
  }

  /**
   * One statement's search for a count. As a sink it takes the exact one on its way to the client.
   */
  private final class Need implements SingleFlight.Need, RowSink {
    private final CacheTiers tiers = cache.tiers();
    private final long startedMillis = System.currentTimeMillis();
    private final CacheKey subject;
    private final Execution execution;
    private final RowSink sink;

    /** What this process had before the statement began. */
    private final byte @Nullable [] earlier;

    /** Redis's clock when it was first asked, or null if it did not answer. */
    private @Nullable Long redisMillis;

    private long @Nullable [] counts;
    private @Nullable Ok computed;

    Need(CacheKey subject, Execution execution, RowSink sink) {
      this.subject = subject;
      this.execution = execution;
      this.sink = sink;
      this.earlier = tiers.local(subject.digest());
    }

    @Override
    public CacheKey subject() {
      return subject;
    }

    /**
     * The local entry only hands a count on to those who waited for it. A key that Redis has lost
     * comes from MySQL again.
     */
    @Override
    public List<Digest> missing() {
      byte[] handed = tiers.local(subject.digest());
      if (!Arrays.equals(handed, earlier)) {
        take(handed);
      }
      return counts == null && computed == null ? List.of(subject.digest()) : List.of();
    }

    @Override
    public Future<?> askRedis() {
      String key = subject.key("0");
      return tiers
          .read(
              execution,
              List.of(key),
              false,
              List.of(Request.cmd(Command.TIME), Request.cmd(Command.HGET, key, FIELD)))
          .onSuccess(
              replies -> {
                if (!replies.isEmpty()) {
                  Response time = replies.get(0);
                  redisMillis =
                      Objects.requireNonNullElse(
                          redisMillis, time.get(0).toLong() * 1000 + time.get(1).toLong() / 1000);
                  take(
                      replies.get(1) == null
                          ? null
                          : tiers.verify(subject.digest(), replies.get(1).toBytes()));
                }
              });
    }

    @Override
    public Future<?> compute(List<Digest> entries) {
      return execution
          .run(exact, this)
          .onSuccess(
              ok -> {
                computed = ok;
                if (counts != null && ok.warnings() == 0) {
                  keep(counts);
                }
              });
    }

    @Override
    public void columns(List<byte[]> definitions) {
      PayloadWriter all = new PayloadWriter();
      definitions.forEach(all::lengthEncodedBytes);
      tiers.keepLocally(columnsSeal(), all.build());
      sink.columns(definitions);
    }

    @Override
    public void row(byte[] payload) {
      TextRow row = new TextRow(payload);
      counts = IntStream.range(0, row.size()).mapToLong(row::number).toArray();
      sink.row(payload);
    }

    Future<Ok> reply() {
      tiers.note(subject, computed == null ? Usage.Outcome.REDIS : Usage.Outcome.MISS);
      if (computed != null) {
        return Future.succeededFuture(computed);
      }
      return describeColumns()
          .map(
              ignored -> {
                sink.row(TextRow.encode(Arrays.stream(requireNonNull(counts)).boxed().toList()));
                return Ok.NOTHING;
              });
    }

    /** Only MySQL knows how it labels them, so each gateway asks it once, for no rows. */
    private Future<?> describeColumns() {
      byte[] kept = tiers.local(columnsSeal());
      if (kept == null) {
        return execution.read(
            scan, connections -> LogicalResult.described(scan, execution, connections, this));
      }
      TextRow all = new TextRow(kept);
      sink.columns(
          IntStream.range(0, all.size())
              .mapToObj(column -> requireNonNull(all.bytes(column)))
              .toList());
      return Future.succeededFuture();
    }

    private Digest columnsSeal() {
      return subject
          .digest()
          .and(String.valueOf(execution.settings().variables().get("character_set_results")));
    }

    private void take(byte @Nullable [] content) {
      if (content != null && counts == null) {
        long[] entry = Numbers.unpack(content);
        long age = Math.max(requireNonNull(redisMillis) - entry[0], startedMillis - entry[1]);
        if (age < execution.staleness().toMillis()) {
          counts = Arrays.copyOfRange(entry, TIMES, entry.length);
        }
      }
    }

    private void keep(long[] exactCounts) {
      byte[] content =
          Numbers.pack(
              LongStream.concat(
                      LongStream.of(requireNonNull(redisMillis), startedMillis),
                      Arrays.stream(exactCounts))
                  .toArray());
      tiers.keepLocally(subject.digest(), content);
      byte[] sealed = tiers.sign(subject.digest(), content);
      if (sealed.length <= CacheTiers.COMPACT_BYTES) {
        tiers.write(
            subject.key("0"),
            Request.cmd(Command.HSET).arg(subject.key("0")).arg(FIELD).arg(sealed));
      }
    }
  }
}
