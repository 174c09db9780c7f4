package io.quire.router.slowlog;

import static java.util.Objects.requireNonNull;

import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.Optional;

/**
 * One entry of the slow log.
 *
 * @param gateway the address of the gateway that ran it
 * @param rows those returned, or else those changed
 * @param error MySQL's error number, or 0
 * @param text the statement without its literals and comments
 */
public record SlowStatement(
    Instant ended,
    long millis,
    String gateway,
    String user,
    String strategy,
    long rows,
    int error,
    String text) {
  /** The form in which a store outside the process keeps it. */
  public JsonObject toJson() {
    return new JsonObject()
        .put("ended", ended.toEpochMilli())
        .put("millis", millis)
        .put("gateway", gateway)
        .put("user", user)
        .put("strategy", strategy)
        .put("rows", rows)
        .put("error", error)
        .put("text", text);
  }

  /** Empty for text that {@link #toJson} did not write. */
  public static Optional<SlowStatement> fromJson(String json) {
    try {
      JsonObject in = new JsonObject(json);
      return Optional.of(
          new SlowStatement(
              Instant.ofEpochMilli(in.getLong("ended")),
              in.getLong("millis"),
              requireNonNull(in.getString("gateway")),
              requireNonNull(in.getString("user")),
              requireNonNull(in.getString("strategy")),
              in.getLong("rows"),
              in.getInteger("error"),
              requireNonNull(in.getString("text"))));
    } catch (RuntimeException garbage) {
      return Optional.empty();
    }
  }
}
