package io.quire.gateway.cluster;

/**
 * One gateway, as another last heard of it.
 *
 * @param address its {@code cluster.bind}, or empty if the map has no cluster
 * @param listen where its clients connect, or empty if it has never answered
 * @param self whether it is the gateway that was asked
 */
public record Member(String address, String listen, boolean self, Health health, int clients) {
  /** How a member stands. */
  public enum Health {
    SERVING,
    /** It answers, but is stopping or cannot reach home. */
    UNWELL,
    /** It has stopped answering, or the map lists it and it has not joined. */
    ABSENT
  }
}
