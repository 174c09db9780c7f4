package io.quire.gateway.session;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The sessions of the other gateways. Its futures may complete on any thread, and never fail. */
public interface Peers {
  /**
   * What the others answered.
   *
   * @param silent the addresses of those that did not
   */
  record Answers<T>(List<T> values, List<String> silent) {}

  CompletableFuture<Answers<Sessions.Listed>> processes(String user, int longestText);

  CompletableFuture<Answers<Sessions.Verdict>> kill(long id, String user, boolean queryOnly);
}
