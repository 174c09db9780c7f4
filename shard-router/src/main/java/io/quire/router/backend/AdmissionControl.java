package io.quire.router.backend;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.quire.router.config.Endpoint;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/**
 * The scans that one gateway runs on each server, and those that wait for their turn, across its
 * event loops. A scan gets all its servers at once or none, so no two wait for each other.
 */
public final class AdmissionControl {

  /** One that waits. It is told of its turn on whichever thread made room. */
  public static final class Waiter {
    private final Set<Endpoint> servers;
    private final int cap;
    private final boolean holdsConnections;
    private final Runnable admit;

    public Waiter(Set<Endpoint> servers, int cap, boolean holdsConnections, Runnable admit) {
      this.servers = servers;
      this.cap = cap;
      this.holdsConnections = holdsConnections;
      this.admit = admit;
    }
  }

  private final Map<Endpoint, Integer> running = new HashMap<>();

  /** Oldest first. A client waits for one turn at a time, so the limit on clients bounds it. */
  private final Set<Waiter> waiting = new LinkedHashSet<>();

  private final Counter refused;

  AdmissionControl(MeterRegistry registry) {
    refused =
        Counter.builder("quire.scans.refused")
            .description("Scans that got no turn under limits.concurrent_scans")
            .register(registry);
    Gauge.builder("quire.scans.waiting", this, AdmissionControl::length)
        .description("Scans that wait for their turn under limits.concurrent_scans")
        .register(registry);
  }

  /** Takes a turn on each server, if all have one that nobody is waiting for. */
  public synchronized boolean tryTake(Set<Endpoint> servers, int cap) {
    boolean free =
        hasRoom(servers, cap)
            && waiting.stream().allMatch(each -> Collections.disjoint(each.servers, servers));
    if (free) {
      take(servers);
    }
    return free;
  }

  /**
   * Whether it was let into the queue.
   *
   * @param mostHolding how many may wait while they hold connections, which others need
   */
  public synchronized boolean join(Waiter waiter, int mostHolding) {
    if (waiter.holdsConnections
        && waiting.stream().filter(each -> each.holdsConnections).count() >= mostHolding) {
      return false;
    }
    waiting.add(waiter);
    advance();
    return true;
  }

  public synchronized void leave(Waiter waiter) {
    if (waiting.remove(waiter)) {
      advance();
    }
  }

  public synchronized void giveBack(Set<Endpoint> servers) {
    servers.forEach(server -> running.merge(server, -1, Integer::sum));
    advance();
  }

  public void noteRefusal() {
    refused.increment();
  }

  private synchronized int length() {
    return waiting.size();
  }

  /** Nobody passes an earlier waiter on a server, or a scan of many servers would starve. */
  private void advance() {
    Set<Endpoint> claimed = new HashSet<>();
    for (Iterator<Waiter> each = waiting.iterator(); each.hasNext(); ) {
      Waiter waiter = each.next();
      if (Collections.disjoint(claimed, waiter.servers) && hasRoom(waiter.servers, waiter.cap)) {
        each.remove();
        take(waiter.servers);
        waiter.admit.run();
      } else {
        claimed.addAll(waiter.servers);
      }
    }
  }

  private boolean hasRoom(Set<Endpoint> servers, int cap) {
    return servers.stream().allMatch(server -> running.getOrDefault(server, 0) < cap);
  }

  private void take(Set<Endpoint> servers) {
    servers.forEach(server -> running.merge(server, 1, Integer::sum));
  }
}
