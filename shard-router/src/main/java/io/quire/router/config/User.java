package io.quire.router.config;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Someone who may log in to the gateway.
 *
 * @param statementTimeout how long each of its statements may run; null for no limit
 */
public record User(
    String name, String password, boolean readOnly, @Nullable Duration statementTimeout) {
  @Override
  public String toString() {
    return name;
  }
}
