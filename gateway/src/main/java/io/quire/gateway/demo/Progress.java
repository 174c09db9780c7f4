package io.quire.gateway.demo;

import java.util.Locale;

/** A progress line, rewritten in place at each whole percent. */
public final class Progress {
  private final long started = System.nanoTime();
  private final String title;
  private final long total;
  private long percentShown = -1;

  public Progress(String title, long total) {
    this.title = title;
    this.total = total;
    show(0);
  }

  public void show(long done) {
    long percent = done * 100 / total;
    if (percent > percentShown) {
      percentShown = percent;
      System.out.printf(
          Locale.ROOT,
          "\r%s: %,d of %,d (%d%%), %.0f s%s",
          title,
          done,
          total,
          percent,
          (System.nanoTime() - started) / 1e9,
          done == total ? "\n" : " ");
      System.out.flush();
    }
  }
}
