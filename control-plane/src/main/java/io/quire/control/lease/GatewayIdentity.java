package io.quire.control.lease;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** What the leases of one gateway have in common, across reloads of its map. */
public final class GatewayIdentity {
  private final List<Lease> leases = new CopyOnWriteArrayList<>();
  private volatile int number = -1;
  private volatile Runnable nudgeOthers = () -> {};

  /**
   * Below {@link GatewayRegistry#NUMBERS}, and no other gateway's. It is known once a lease has
   * begun.
   */
  public int number() {
    return number;
  }

  /**
   * Takes a way to make other gateways look at home now. It only saves time, and must not block.
   */
  public void nudgeOthersBy(Runnable nudge) {
    nudgeOthers = nudge;
  }

  /** Has this gateway look for notices now. */
  public void wake() {
    leases.forEach(Lease::renewSoon);
  }

  void announced() {
    wake();
    nudgeOthers.run();
  }

  void take(int free) {
    number = free;
  }

  void add(Lease lease) {
    leases.add(lease);
  }

  void remove(Lease lease) {
    leases.remove(lease);
  }
}
