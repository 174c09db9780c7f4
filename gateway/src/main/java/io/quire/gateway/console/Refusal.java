package io.quire.gateway.console;

import io.netty.handler.codec.http.HttpResponseStatus;

/** A request that is not answered, with the reason in words for the user. */
final class Refusal extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final int status;

  Refusal(HttpResponseStatus status, String reason) {
    super(reason, null, false, false);
    this.status = status.code();
  }

  int status() {
    return status;
  }
}
