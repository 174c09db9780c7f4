package io.quire.it.rig;

import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.SplittableRandom;

/** Repeatable values for test rows. */
public final class Samples {
  private static final LocalDateTime START = LocalDateTime.of(2024, 1, 1, 0, 0);
  private static final DateTimeFormatter FORMAT =
      DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss");

  private Samples() {}

  /** A number below the bound that looks random but depends only on the arguments. */
  public static int scatter(int row, int bound) {
    return new SplittableRandom(((long) bound << 32) + row).nextInt(bound);
  }

  /** The literal of a time so many seconds into 2024. */
  public static String time(long seconds) {
    return "'" + START.plusSeconds(seconds).format(FORMAT) + "'";
  }
}
