package io.quire.gateway.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Collection;
import java.util.UUID;

/**
 * Shares out jobs without any agreement. A job falls to whichever of the gateways that want it
 * draws the highest lot for it, so a death moves only the dead gateway's jobs. Gateways that do not
 * hear each other both take a job.
 */
final class RendezvousHash {
  private RendezvousHash() {}

  static boolean fallsTo(String address, String job, Collection<Status> others) {
    UUID own = lot(address, job);
    return others.stream()
        .noneMatch(
            other ->
                other.well()
                    && other.jobs().contains(job)
                    && lot(other.address(), job).compareTo(own) > 0);
  }

  private static UUID lot(String address, String job) {
    return UUID.nameUUIDFromBytes((address + " " + job).getBytes(UTF_8));
  }
}
