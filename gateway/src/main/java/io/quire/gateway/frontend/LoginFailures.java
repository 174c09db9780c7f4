package io.quire.gateway.frontend;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.protocol.error.ProtocolErrors;
import io.quire.router.config.ClientLimits;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Slows down the guessing of passwords. Failures count for one user from one address, so that a
 * wrong password in one application does not lock out others.
 */
final class LoginFailures {
  private static final int MOST_REMEMBERED = 20_000;

  private record Source(String user, String host) {}

  private final ClientLimits limits;
  private final Cache<Source, AtomicInteger> counts;

  LoginFailures(ClientLimits limits) {
    this.limits = limits;
    this.counts =
        Caffeine.newBuilder()
            .maximumSize(MOST_REMEMBERED)
            .expireAfterWrite(Duration.ofSeconds(limits.loginFailureSeconds()))
            .build();
  }

  /** Refuses even the right password, or guessing could simply go on. */
  void requireUnblocked(String user, String host) {
    AtomicInteger count = counts.getIfPresent(new Source(user, host));
    if (count != null && count.get() >= limits.loginFailures()) {
      throw ProtocolErrors.tooManyLoginFailures(user, host, limits.loginFailureSeconds());
    }
  }

  void note(String user, String host) {
    counts.get(new Source(user, host), ignored -> new AtomicInteger()).incrementAndGet();
  }
}
