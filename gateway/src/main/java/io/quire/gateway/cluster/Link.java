package io.quire.gateway.cluster;

import com.hazelcast.core.ExecutionCallback;
import com.hazelcast.core.HazelcastException;
import com.hazelcast.core.HazelcastInstance;
import com.hazelcast.core.HazelcastInstanceNotActiveException;
import com.hazelcast.core.IExecutorService;
import io.quire.router.config.ClusterRule;
import io.quire.router.config.Endpoint;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.slf4j.LoggerFactory;

/** This gateway's Hazelcast member, through which it puts sealed questions to the others. */
final class Link implements AutoCloseable {
  private static final int PATIENCE_SECONDS = 5;

  private final MessageCipher messageCipher;
  private final HazelcastInstance hazelcast;
  private final IExecutorService calls;

  /** Blocks until it has joined the others, or has found none. */
  Link(ClusterRule rule, MessageCipher messageCipher, UnaryOperator<JsonObject> answerer) {
    this.messageCipher = messageCipher;

    this.hazelcast =
        Admission.start(
            HazelcastSettings.of(
                rule,
                packet -> {
                  JsonObject question = messageCipher.open(packet);
                  return question == null
                      ? new byte[0]
                      : messageCipher.close(answerer.apply(question));
                }),
            messageCipher);
    this.calls = hazelcast.getExecutorService(HazelcastSettings.CALLS);
  }

  /** Refuses the map at once, where Hazelcast would fail later and in its own words. */
  static void requireFree(ClusterRule rule) {
    try (ServerSocket probe = new ServerSocket()) {
      probe.bind(new InetSocketAddress(rule.bind().host(), rule.bind().port()));
    } catch (IOException e) {
      throw rule.line()
          .refuse(
              "Cannot listen on " + rule.bind() + " (" + e.getMessage() + ").",
              "Give each gateway an address of its own machine, and a free port.");
    }
  }

  /**
   * Each other member's answer, by its address. It is empty if none comes in time or in good form.
   * Blocks briefly.
   */
  Map<String, CompletableFuture<Optional<JsonObject>>> askOthers(JsonObject question) {
    Map<String, CompletableFuture<Optional<JsonObject>>> answers = new TreeMap<>();
    byte[] packet = messageCipher.close(question);
    for (com.hazelcast.cluster.Member member : hazelcast.getCluster().getMembers()) {
      if (!member.localMember()) {
        Endpoint address =
            new Endpoint(member.getAddress().getHost(), member.getAddress().getPort());
        answers.put(address.toString(), ask(member, packet));
      }
    }
    return answers;
  }

  void tellOthers(JsonObject message) {
    try {
      askOthers(message);
    } catch (HazelcastInstanceNotActiveException stopping) {
      LoggerFactory.getLogger(Link.class).debug("A message was not sent", stopping);
    }
  }

  @Override
  public void close() {
    hazelcast.shutdown();
  }

  private CompletableFuture<Optional<JsonObject>> ask(
      com.hazelcast.cluster.Member member, byte[] packet) {
    CompletableFuture<Optional<JsonObject>> answer = new CompletableFuture<>();
    try {
      calls.submitToMember(
          new Call(packet, UnaryOperator.identity()),
          member,
          new ExecutionCallback<byte[]>() {
            @Override
            public void onResponse(byte[] response) {
              answer.complete(Optional.ofNullable(response).map(messageCipher::open));
            }

            @Override
            public void onFailure(Throwable failure) {
              answer.complete(Optional.empty());
            }
          });
    } catch (HazelcastException
        | HazelcastInstanceNotActiveException
        | RejectedExecutionException merging) {
      answer.complete(Optional.empty());
    }
    return answer.completeOnTimeout(Optional.empty(), PATIENCE_SECONDS, TimeUnit.SECONDS);
  }
}
