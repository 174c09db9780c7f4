package io.quire.counter.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.wire.Signer;
import io.quire.router.slowlog.SlowStatement;
import io.quire.router.slowlog.SlowStore;
import io.vertx.core.Future;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The slow statements of all gateways, in one capped list.
 *
 * @param local has this gateway's own as well, for those that Redis missed or lost
 */
public record RedisSlowStore(RedisStore redis, String key, Signer signer, SlowStore local)
    implements SlowStore {
  private static final Duration LIFETIME = Duration.ofDays(7);

  @Override
  public void add(SlowStatement statement) {
    local.add(statement);
    redis.write(
        key,
        List.of(
            Request.cmd(Command.LPUSH)
                .arg(key)
                .arg(signer.sign(key, statement.toJson().encode().getBytes(UTF_8))),
            Request.cmd(Command.LTRIM, key, 0, CAPACITY - 1),
            Request.cmd(Command.EXPIRE, key, LIFETIME.toSeconds())));
  }

  @Override
  public Future<List<SlowStatement>> latest() {
    return redis
        .read(
            redis.loop(),
            List.of(key),
            false,
            List.of(Request.cmd(Command.LRANGE, key, 0, CAPACITY - 1)))
        .map(
            replies ->
                parse(
                    replies.get(0).stream()
                        .map(entry -> signer.verify(key, entry.toBytes()))
                        .filter(Objects::nonNull)
                        .map(json -> new String(json, UTF_8))))
        .otherwise(List.of())
        .compose(shared -> local.latest().map(own -> merge(shared, own)));
  }

  private static List<SlowStatement> merge(List<SlowStatement> shared, List<SlowStatement> own) {
    // Through the stored form, whose times are coarser, so that an entry equals its copy.
    List<SlowStatement> missed =
        new ArrayList<>(parse(own.stream().map(each -> each.toJson().encode())));
    shared.forEach(missed::remove);
    return Stream.concat(shared.stream(), missed.stream())
        .sorted(Comparator.comparing(SlowStatement::ended).reversed())
        .limit(CAPACITY)
        .toList();
  }

  private static List<SlowStatement> parse(Stream<String> entries) {
    return entries.map(SlowStatement::fromJson).flatMap(Optional::stream).toList();
  }
}
