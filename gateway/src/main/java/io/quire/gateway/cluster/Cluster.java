package io.quire.gateway.cluster;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.quire.control.lease.ClusterKey;
import io.quire.control.lease.GatewayIdentity;
import io.quire.gateway.session.Peers;
import io.quire.gateway.session.Sessions;
import io.quire.router.config.ClusterRule;
import io.quire.router.config.Database;
import io.quire.router.config.Endpoint;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.JobOwnership;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.vertx.core.Future;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * This gateway among the others. Until it has joined them, and if the map has no cluster, it knows
 * of none and does every job itself.
 */
public final class Cluster implements JobOwnership, Peers, AutoCloseable {

  private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
  private static final long SILENCE_NANOS = TimeUnit.SECONDS.toNanos(4);
  private static final int START_SECONDS = 15;
  private static final int MOST_WAITING = 10_000;

  /** What the others are told of this gateway. Calls come from any thread. */
  public interface Self {
    String listen();

    boolean isWell();

    int clients();
  }

  private record Heard(Status status, long at) {
    boolean isFresh() {
      return System.nanoTime() - at < SILENCE_NANOS;
    }
  }

  private final @Nullable ClusterRule rule;
  private final Self self;
  private final OfferedJobs offers = new OfferedJobs(System::nanoTime);
  private final Map<String, Heard> heard = new ConcurrentHashMap<>();
  private final Scheduler scheduler;

  /** Keeps Hazelcast's calls off the event loops. */
  private final Workers sender;

  private volatile @Nullable Supplier<Link> joining;
  private volatile @Nullable Link link;

  // Used by one job alone.
  private Set<String> known = Set.of();
  private boolean failing;

  /** Refuses a map whose cluster port is taken. */
  public Cluster(Scheduler gateway, @Nullable ClusterRule rule, Self self) {
    this.scheduler = gateway.child();
    this.sender = scheduler.workers("cluster message", 1, MOST_WAITING);
    this.rule = rule;
    this.self = self;
    if (rule != null) {
      Link.requireFree(rule);
    }
  }

  /** Blocks for a while. If Hazelcast takes longer, the gateway serves without it meanwhile. */
  public void join(
      Database home, Sessions sessions, GatewayIdentity identity, MeterRegistry registry) {
    Gauge.builder("quire.cluster.members", () -> 1 + others().size())
        .description("Gateways that this one hears from, itself included")
        .register(registry);
    Gauge.builder(
            "quire.cluster.jobs", () -> offers.standing().stream().filter(this::fallsHere).count())
        .description("Background jobs that fall to this gateway")
        .register(registry);
    ClusterRule given = rule;
    if (given == null) {
      return;
    }
    MessageCipher messageCipher;
    try (AdminConnection connection = AdminConnection.open(scheduler.vertx(), home)) {
      messageCipher = new MessageCipher(ClusterKey.findOrCreate(connection));
    }
    joining =
        () ->
            new Link(given, messageCipher, new Messages(sessions, identity, this::status)::answer);
    identity.nudgeOthersBy(this::nudge);
    Workers thread = scheduler.workers("cluster", 1, 1);
    Job<Void> watch = scheduler.job(() -> thread.run(this::watch));
    Future<Boolean> tried = watch.runSoon().map(true);
    watch.every(Duration.ofSeconds(1));
    if (!Scheduler.await(tried.timeout(START_SECONDS, TimeUnit.SECONDS).otherwise(false))) {
      LOG.warn("Has not joined the cluster {} yet, and serves alone meanwhile", given.name());
    }
  }

  /** This gateway, those that it has heard from, and those that only the map names. */
  public List<Member> members() {
    Map<String, Member> all = new TreeMap<>();
    for (Endpoint listed : rule == null ? List.<Endpoint>of() : rule.members()) {
      all.put(listed.toString(), new Member(listed.toString(), "", false, Member.Health.ABSENT, 0));
    }
    heard.forEach((address, last) -> all.put(address, last.status.member(false, last.isFresh())));
    all.put(address(), status().member(true, true));
    return List.copyOf(all.values());
  }

  @Override
  public boolean isMine(String job) {
    offers.make(job);
    return fallsHere(job);
  }

  @Override
  public CompletableFuture<Answers<Sessions.Listed>> processes(String user, int longestText) {
    return ask(Messages.askProcesses(user, longestText), Messages::processes, any -> false);
  }

  @Override
  public CompletableFuture<Answers<Sessions.Verdict>> kill(
      long id, String user, boolean queryOnly) {
    return ask(
        Messages.askToKill(id, user, queryOnly),
        answer -> List.of(Messages.verdict(answer)),
        verdict -> verdict != Sessions.Verdict.UNKNOWN);
  }

  @Override
  public void close() {
    scheduler.close();
    Link joined = link;
    link = null;
    if (joined != null) {
      joined.close();
    }
  }

  private void nudge() {
    Link joined = link;
    if (joined != null) {
      sender
          .run(() -> joined.tellOthers(Messages.askToLook()))
          .onFailure(
              busy -> LOG.debug("The other gateways will find the notice by themselves", busy));
    }
  }

  /** One answer that is decisive ends the wait for the others. */
  private <T> CompletableFuture<Answers<T>> ask(
      JsonObject question, Function<JsonObject, List<T>> reader, Predicate<T> decisive) {
    Link joined = link;
    if (joined == null) {
      return CompletableFuture.completedFuture(new Answers<>(List.of(), List.of()));
    }
    Answers<T> none = new Answers<>(List.of(), others().stream().map(Status::address).toList());
    return sender
        .call(() -> joined.askOthers(question))
        .toCompletionStage()
        .toCompletableFuture()
        .thenCompose(asked -> collect(asked, reader, decisive))
        .exceptionally(failure -> none);
  }

  private static <T> CompletableFuture<Answers<T>> collect(
      Map<String, CompletableFuture<Optional<JsonObject>>> asked,
      Function<JsonObject, List<T>> reader,
      Predicate<T> decisive) {
    CompletableFuture<Answers<T>> early = new CompletableFuture<>();
    Queue<T> values = new ConcurrentLinkedQueue<>();
    Queue<String> silent = new ConcurrentLinkedQueue<>();
    List<CompletableFuture<?>> all = new ArrayList<>();
    asked.forEach(
        (address, pending) ->
            all.add(
                pending.thenAccept(
                    answer -> {
                      List<T> found = answer.map(reader).orElse(List.of());
                      values.addAll(found);
                      if (answer.isEmpty()) {
                        silent.add(address);
                      } else if (found.stream().anyMatch(decisive)) {
                        early.complete(new Answers<>(found, List.of()));
                      }
                    })));
    return CompletableFuture.allOf(all.toArray(CompletableFuture<?>[]::new))
        .thenApply(ignored -> new Answers<>(List.copyOf(values), List.copyOf(silent)))
        .applyToEither(early, answers -> answers);
  }

  private void watch() {

    try {
      listen();
      failing = false;
    } catch (RuntimeException failure) {
      if (!failing && !scheduler.isClosed()) {
        LOG.warn("Cannot reach the cluster, and serves alone meanwhile: {}", failure.toString());
      }
      failing = true;
    }

    Set<String> now =
        others().stream().map(Status::address).collect(Collectors.toCollection(TreeSet::new));
    if (!now.equals(known) && !scheduler.isClosed()) {
      LOG.info("The other gateways are now {}", now);
      known = now;
    }
  }

  private void listen() {
    Link joined = link;
    if (joined == null) {
      joined = requireNonNull(joining).get();
      link = joined;
      if (scheduler.isClosed()) {
        close();
        return;
      }
    }
    Set<String> listed =
        requireNonNull(rule).members().stream().map(Endpoint::toString).collect(Collectors.toSet());
    heard
        .entrySet()
        .removeIf(each -> !each.getValue().isFresh() && !listed.contains(each.getKey()));
    for (CompletableFuture<Optional<JsonObject>> pending :
        joined.askOthers(Messages.askStatus()).values()) {
      Future.fromCompletionStage(pending)
          .onSuccess(
              answer ->
                  answer
                      .map(Status::of)
                      .ifPresent(
                          status ->
                              heard.put(status.address(), new Heard(status, System.nanoTime()))));
    }
  }

  private boolean fallsHere(String job) {
    return RendezvousHash.fallsTo(address(), job, others());
  }

  private List<Status> others() {
    return heard.values().stream().filter(Heard::isFresh).map(Heard::status).toList();
  }

  private String address() {
    return rule == null ? "" : rule.bind().toString();
  }

  private Status status() {
    return new Status(address(), self.listen(), self.isWell(), self.clients(), offers.standing());
  }
}
