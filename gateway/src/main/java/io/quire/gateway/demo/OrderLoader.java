package io.quire.gateway.demo;

import io.vertx.core.Future;
import java.util.ArrayDeque;
import java.util.Deque;

/** Creates the table {@code orders} and fills it, as any application would. */
public final class OrderLoader {
  private static final int ROWS_PER_INSERT = 4_000;

  private record Batch(long lastId, Future<?> answer) {}

  private OrderLoader() {}

  /** Returns once every row is committed. {@code title} heads the progress line. */
  public static void load(Account account, long rows, String title) {
    try (DemoClient client = new DemoClient(account)) {
      client.query(SampleOrders.CREATE_TABLE);
      Progress progress = new Progress(title, rows);
      Deque<Batch> underWay = new ArrayDeque<>();
      long sent = 0;
      while (sent < rows || !underWay.isEmpty()) {
        if (sent < rows && underWay.size() < DemoClient.CONNECTIONS) {
          long lastId = Math.min(rows, sent + ROWS_PER_INSERT);
          underWay.add(new Batch(lastId, client.send(SampleOrders.insert(sent + 1, lastId))));
          sent = lastId;
        } else {
          Batch oldest = underWay.remove();
          oldest.answer().await();
          progress.show(oldest.lastId());
        }
      }
    }
  }
}
