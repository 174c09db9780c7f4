package io.quire.router.backend;

/** Tells when an idle connection needs a ping, so that its server does not end it. */
final class KeepAlive {
  /** Firewalls and load balancers forget idle connections too. */
  private static final long LONGEST_SILENCE_MILLIS = 60_000;

  private long silentMillis;

  void used() {
    silentMillis = 0;
  }

  /** After a quarter of the time that the server allows, if the gateway has set that. */
  boolean isDue(int elapsedMillis, Variables variables) {
    silentMillis += elapsedMillis;
    String seconds = variables.inForce("wait_timeout");
    if (seconds == null) {
      return false;
    }
    // Just after a client's own SET, the value is not known.
    long allowed = 1000 * (Character.isDigit(seconds.charAt(0)) ? Long.parseLong(seconds) : 1);
    return silentMillis >= Math.min(LONGEST_SILENCE_MILLIS, allowed / 4);
  }
}
