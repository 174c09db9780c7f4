package io.quire.control.lease;

import io.quire.router.metadata.AdminConnections;
import io.quire.router.move.MoveTracker;
import java.util.OptionalLong;

/** Any notice will do to have the gateways look for counts of moved rows again. */
public record MoveNotices(Lease lease) implements MoveTracker.Notices {
  @Override
  public OptionalLong version() {
    return lease.noticesVersion();
  }

  @Override
  public void send(AdminConnections connections) {
    lease.publisher(connections).announceHomeObjects();
  }
}
