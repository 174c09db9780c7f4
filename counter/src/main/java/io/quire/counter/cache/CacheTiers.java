package io.quire.counter.cache;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.micrometer.core.instrument.MeterRegistry;
import io.quire.counter.redis.RedisStore;
import io.quire.protocol.wire.Signer;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;
import io.vertx.redis.client.Command;
import io.vertx.redis.client.Request;
import io.vertx.redis.client.Response;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The two places where entries lie: this process, and Redis if the map has one. Nothing here ever
 * fails.
 */
final class CacheTiers {
  /**
   * Redis keeps a hash or sorted set in its compact encoding up to this long a value, and 128 of
   * them.
   */
  static final int COMPACT_BYTES = 64;

  private static final Duration LIFETIME = Duration.ofHours(1);
  private static final int LOCAL_BYTES = 8 << 20;
  private static final int LOCAL_OVERHEAD = 200;

  private final @Nullable RedisStore redis;
  private final Signer signer;

  /**
   * By the digest that seals them, so that an entry is found only by a reader with its versions.
   */
  private final Cache<Digest, byte[]> local =
      Caffeine.newBuilder()
          .maximumWeight(LOCAL_BYTES)
          .weigher((Digest seal, byte[] content) -> LOCAL_OVERHEAD + content.length)
          .expireAfterAccess(LIFETIME)
          .executor(Runnable::run)
          .build();

  private final Usage usage;

  CacheTiers(@Nullable RedisStore redis, Signer signer, MeterRegistry registry) {
    this.usage = new Usage(registry);
    this.redis = redis;
    this.signer = signer;
  }

  /** An entry as Redis keeps it. */
  byte[] sign(Digest seal, byte[] content) {
    return signer.sign(seal.text(), content);
  }

  /** Null unless a gateway of this deployment signed it as this very entry. */
  byte @Nullable [] verify(Digest seal, byte[] signed) {
    return signer.verify(seal.text(), signed);
  }

  @Nullable RedisStore redis() {
    return redis;
  }

  Usage usage() {
    return usage;
  }

  byte @Nullable [] local(Digest seal) {
    return local.getIfPresent(seal);
  }

  void keepLocally(Digest seal, byte[] content) {
    local.put(seal, content);
  }

  long localEntries() {
    return local.estimatedSize();
  }

  long localBytes() {
    return local.policy().eviction().orElseThrow().weightedSize().orElse(0);
  }

  /** The replies, or none if Redis did not give them. */
  Future<List<Response>> read(
      Execution execution, Collection<String> keys, boolean mayLag, List<Request> requests) {
    return redis == null
        ? Future.succeededFuture(List.of())
        : redis.read(execution.context(), List.copyOf(keys), mayLag, requests).otherwise(List.of());
  }

  /** Changes one key, and lets it live from now. */
  void write(String key, Request... changes) {
    if (redis != null) {
      redis.write(
          key,
          Stream.concat(
                  Stream.of(changes),
                  Stream.of(Request.cmd(Command.EXPIRE).arg(key).arg(LIFETIME.toSeconds())))
              .toList());
    }
  }

  void note(CacheKey subject, Usage.Outcome outcome) {
    usage.note(subject, outcome, outcome == Usage.Outcome.LOCAL ? Usage.LOCAL : placeOf(subject));
  }

  String placeOf(CacheKey subject) {
    return redis == null
        ? Usage.LOCAL
        : redis.masterOf(subject.prefix()).map(Object::toString).orElse(Usage.LOCAL);
  }
}
