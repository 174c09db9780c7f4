package io.quire.router.config;

/**
 * The bounds under {@code limits} on queries that read whole tables.
 *
 * @param concurrent how many may run on one server at once; by default, any number
 * @param waitSeconds how long one waits for its turn
 */
public record ScanLimits(int concurrent, int waitSeconds) {
  public static final ScanLimits DEFAULT = new ScanLimits(Integer.MAX_VALUE, 10);

  public boolean isCapped() {
    return concurrent < Integer.MAX_VALUE;
  }
}
