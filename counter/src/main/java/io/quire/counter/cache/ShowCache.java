package io.quire.counter.cache;

import static java.util.Objects.requireNonNull;

import io.quire.counter.redis.RedisStore;
import io.quire.protocol.statement.Administration;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.config.User;
import io.quire.router.engine.Execution;
import io.quire.router.engine.OwnStatement;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * SHOW QUIRE CACHE: a row for this process and for each Redis node, then the largest and the
 * hottest keys.
 */
public record ShowCache(QueryCache cache) implements OwnStatement {
  private static final int LISTED = 10;
  private static final int NULL_VALUE = 0xfb;

  /** The largest keys are sought among this many steps of so many keys on each master. */
  private static final int SCAN_STEPS = 10;

  private static final int SCAN_KEYS = 500;

  private static final Pattern USED_MEMORY = Pattern.compile("used_memory:(\\d+)");

  private record Row(
      String kind,
      String node,
      String name,
      String state,
      Usage.@Nullable Score score,
      @Nullable Long keys,
      @Nullable Long bytes) {
    byte[] encode() {
      PayloadWriter out =
          new PayloadWriter().bytes(TextRow.encode(List.of(kind, node, name, state)));
      for (Long number :
          Arrays.asList(
              score == null ? null : score.hits.sum(),
              score == null ? null : score.misses.sum(),
              keys,
              bytes)) {
        if (number == null) {
          out.fixed(1, NULL_VALUE);
        } else {
          out.bytes(TextRow.encode(List.of(number)));
        }
      }
      return out.build();
    }
  }

  @Override
  public @Nullable Future<Ok> run(
      Statement statement, User user, Execution execution, RowSink sink) {
    if (!(statement instanceof Administration.ShowQuireCache)) {
      return null;
    }
    CacheTiers tiers = cache.tiers();
    List<Row> rows = new ArrayList<>();
    rows.add(
        new Row(
            "local",
            Usage.LOCAL,
            "",
            "up",
            tiers.usage().at(Usage.LOCAL),
            tiers.localEntries(),
            tiers.localBytes()));
    RedisStore redis = cache.redis();
    return (redis == null
            ? Future.succeededFuture(List.<Row>of())
            : ofRedis(redis, execution.context()))
        .map(
            remote -> {
              rows.addAll(remote);
              tiers
                  .usage()
                  .hottest(LISTED)
                  .forEach(
                      hot ->
                          rows.add(
                              new Row(
                                  "hottest",
                                  tiers.placeOf(hot.getKey()),
                                  hot.getKey().key("*"),
                                  hot.getKey().table(),
                                  hot.getValue(),
                                  null,
                                  null)));
              sink.columns(
                  Stream.concat(
                          Stream.of("Kind", "Node", "Key", "Detail").map(ColumnDefinition::text),
                          Stream.of("Hits", "Misses", "Keys", "Bytes").map(ColumnDefinition::count))
                      .toList());
              rows.forEach(row -> sink.row(row.encode()));
              return Ok.NOTHING;
            });
  }

  private Future<List<Row>> ofRedis(RedisStore redis, Context context) {
    List<Row> sized = new ArrayList<>();
    Future<List<Row>> nodes = Steps.together(redis.nodes(), node -> ofNode(redis, context, node));
    Future<?> sampled =
        Steps.together(
            redis.nodes().stream().filter(RedisStore.Node::master).toList(),
            node -> sample(redis, context, node, "0", SCAN_STEPS, sized).otherwiseEmpty());
    return Future.join(nodes, sampled)
        .map(
            ignored ->
                Stream.concat(
                        nodes.result().stream(),
                        sized.stream()
                            .distinct()
                            .sorted(
                                Comparator.comparing((Row row) -> requireNonNull(row.bytes))
                                    .reversed())
                            .limit(LISTED))
                    .toList());
  }

  private Future<Row> ofNode(RedisStore redis, Context context, RedisStore.Node node) {
    String kind = node.master() ? "master" : "replica";
    String name = node.endpoint().toString();
    Usage.Score score = node.master() ? cache.tiers().usage().at(name) : null;
    return redis
        .ask(
            context,
            node,
            List.of(Request.cmd(Command.DBSIZE), Request.cmd(Command.INFO, "memory")))
        .map(
            replies -> {
              Matcher used = USED_MEMORY.matcher(replies.get(1).toString());
              return new Row(
                  kind,
                  name,
                  "",
                  "up",
                  score,
                  replies.get(0).toLong(),
                  used.find() ? Long.valueOf(used.group(1)) : null);
            })
        .otherwise(
            failure ->
                new Row(kind, name, "", String.valueOf(failure.getMessage()), score, null, null));
  }

  private static Future<Void> sample(
      RedisStore redis,
      Context context,
      RedisStore.Node node,
      String cursor,
      int steps,
      List<Row> sized) {
    return redis
        .ask(
            context,
            node,
            List.of(Request.cmd(Command.SCAN, cursor, "MATCH", "quire:*", "COUNT", SCAN_KEYS)))
        .compose(
            replies -> {
              String next = replies.get(0).get(0).toString();
              List<String> keys = replies.get(0).get(1).stream().map(Response::toString).toList();
              return measure(redis, context, node, keys, sized)
                  .compose(
                      ignored ->
                          steps == 1 || next.equals("0")
                              ? Future.succeededFuture()
                              : sample(redis, context, node, next, steps - 1, sized));
            });
  }

  private static Future<?> measure(
      RedisStore redis, Context context, RedisStore.Node node, List<String> keys, List<Row> sized) {
    return keys.isEmpty()
        ? Future.succeededFuture()
        : redis
            .ask(
                context,
                node,
                keys.stream().map(key -> Request.cmd(Command.MEMORY, "USAGE", key)).toList())
            .onSuccess(
                sizes -> {
                  for (int i = 0; i < keys.size(); i++) {
                    if (sizes.get(i) != null) {
                      sized.add(
                          new Row(
                              "largest",
                              node.endpoint().toString(),
                              keys.get(i),
                              "",
                              null,
                              null,
                              sizes.get(i).toLong()));
                    }
                  }
                });
  }
}
