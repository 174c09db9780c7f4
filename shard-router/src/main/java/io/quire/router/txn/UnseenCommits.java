package io.quire.router.txn;

import io.quire.router.backend.Pools;
import io.quire.router.config.Server;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * This gateway's commits whose decider was lost, and that no client can have seen: there is no
 * other gateway, and the decider has answered no client since. A read that lacks such a commit is
 * right whatever its outcome, as it may be taken to happen later. Any thread may call it.
 */
final class UnseenCommits {
  private record Silence(Server decider, long answers) {}

  private final List<Pools> loops = new CopyOnWriteArrayList<>();

  /** Each keeps a slot locked, which bounds them. */
  private final Map<Long, Silence> byTransaction = new HashMap<>();

  private boolean alone;

  void include(Pools pools) {
    loops.add(pools);
  }

  synchronized void notePeers(boolean none) {
    alone = none;
    byTransaction.clear();
  }

  /** To be called before the decision. Gives what is to be run if its outcome stays unknown. */
  Runnable watch(long transaction, Server decider) {
    Silence silence = new Silence(decider, answers(decider));
    return () -> add(transaction, silence);
  }

  synchronized boolean contains(long transaction) {
    Silence silence = byTransaction.get(transaction);
    return silence != null && lasts(silence);
  }

  private synchronized void add(long transaction, Silence silence) {
    byTransaction.values().removeIf(each -> !lasts(each));
    if (alone) {
      byTransaction.put(transaction, silence);
    }
  }

  private boolean lasts(Silence silence) {
    return silence.answers == answers(silence.decider);
  }

  private long answers(Server server) {
    return loops.stream().mapToLong(pools -> pools.of(server).answers()).sum();
  }
}
