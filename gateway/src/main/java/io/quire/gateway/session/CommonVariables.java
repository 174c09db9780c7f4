package io.quire.gateway.session;

import io.quire.router.backend.Variables;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Gives sessions whose variables are equal the same object. Each statement compares its session's
 * with its connection's, which then takes no time. Any thread may use it.
 */
final class CommonVariables {
  private static final int KEPT = 64;

  private final AtomicReferenceArray<@Nullable Variables> recent = new AtomicReferenceArray<>(KEPT);

  Variables of(Variables own) {
    // User variables may be large, and must end with their session.
    if (own.values().keySet().stream().anyMatch(name -> name.startsWith("@"))) {
      return own;
    }
    int place = Math.floorMod(own.values().hashCode(), KEPT);
    Variables common = recent.get(place);
    if (common != null && common.equals(own)) {
      return common;
    }
    recent.set(place, own);
    return own;
  }
}
