package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.config.Endpoint;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.config.ServerTls;
import io.quire.router.config.SourceLocation;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.ValueOrder;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** Each row is a visible label, then one number to sort by. */
class MergerTest {
  private static final Vertx VERTX = Vertx.vertx();
  private static final Context CONTEXT = VERTX.getOrCreateContext();

  private final Client client = new Client();

  private static final class Client implements RowSink {
    final List<String> labels = new ArrayList<>();
    @Nullable Promise<Void> congestion;

    @Override
    public void row(byte[] row) {
      TextRow values = new TextRow(row);
      assertThat(values.size()).as("columns that the client sees").isEqualTo(1);
      labels.add(values.text(0));
    }

    @Override
    public @Nullable Future<Void> congestion() {
      return congestion == null ? null : congestion.future();
    }
  }

  private record Row(int table, int value) {
    String label() {
      return table + ":" + value;
    }

    byte[] payload() {
      return TextRow.encode(List.of(label(), value));
    }
  }

  @AfterAll
  static void close() {
    VERTX.close().await();
  }

  @Test
  void everyPageIsThatOfAllRowsSortedHoweverTheyArrive() {
    for (int seed = 0; seed < 500; seed++) {
      Random random = new Random(seed);
      boolean descending = random.nextBoolean();
      int tables = 1 + random.nextInt(6);
      Comparator<Row> ascending = Comparator.comparingInt(Row::value).thenComparingInt(Row::table);
      List<Row> sorted =
          IntStream.range(0, random.nextInt(40))
              .mapToObj(i -> new Row(random.nextInt(tables), random.nextInt(25) - 12))
              .sorted(descending ? ascending.reversed() : ascending)
              .toList();
      Limit limit = new Limit(random.nextInt(30), random.nextInt(30));
      Client reader = new Client();
      Merger merger = new Merger(order(descending), 1, limit, reader);
      List<List<Runnable>> arrivals = new ArrayList<>();
      for (int table = 0; table < tables; table++) {
        Run run = emptyRun();
        merger.add(table(table), run);
        List<Runnable> steps = new ArrayList<>();
        for (Row row : sorted) {
          if (row.table == table) {
            steps.add(() -> run.add(row.payload()));
          }
        }
        steps.add(run::complete);
        arrivals.add(steps);
      }

      merger.pump();
      while (!arrivals.isEmpty()) {
        arrivals.get(random.nextInt(arrivals.size())).remove(0).run();
        arrivals.removeIf(List::isEmpty);
      }

      assertThat(merger.done().succeeded()).as("seed %d", seed).isTrue();
      assertThat(reader.labels)
          .as("seed %d", seed)
          .isEqualTo(
              sorted.stream().skip(limit.offset()).limit(limit.count()).map(Row::label).toList());
    }
  }

  @Test
  void nullComesFirstAscendingAndLastDescending() {
    for (boolean descending : List.of(false, true)) {
      Client reader = new Client();
      Merger merger = new Merger(order(descending), 1, Limit.NONE, reader);
      Run withNull = emptyRun();
      withNull.add(new byte[] {1, "n".getBytes(UTF_8)[0], (byte) 0xfb});
      withNull.complete();
      merger.add(table(0), completeRun(0, -5));
      merger.add(table(1), withNull);
      merger.pump();
      assertThat(reader.labels).isEqualTo(descending ? List.of("0:-5", "n") : List.of("n", "0:-5"));
    }
  }

  @Test
  void noRowIsSentWhileATableMayStillHaveAnEarlierOne() {
    Merger merger = new Merger(order(false), 1, Limit.NONE, client);
    Run late = emptyRun();
    merger.add(table(0), completeRun(0, 2, 4));
    merger.add(table(1), late);
    merger.pump();
    assertThat(client.labels).isEmpty();

    late.add(new Row(1, 3).payload());
    assertThat(client.labels).containsExactly("0:2", "1:3");
    late.complete();
    assertThat(client.labels).containsExactly("0:2", "1:3", "0:4");
  }

  @Test
  void aSlowClientPausesTheMerge() {
    Promise<Void> room = Promise.promise();
    client.congestion = room;
    Merger merger = new Merger(order(false), 1, Limit.NONE, client);
    merger.add(table(0), completeRun(0, 1, 2, 3));
    merger.pump();
    assertThat(client.labels).containsExactly("0:1");

    client.congestion = null;
    room.complete();
    assertThat(client.labels).containsExactly("0:1", "0:2", "0:3");
  }

  @Test
  void aTableThatUsedUpItsOwnLimitStopsTheMerge() {
    Merger merger = new Merger(order(false), 1, new Limit(0, 5), client);
    merger.add(table(0), completeRun(0, 1, 2), 2);
    merger.add(table(1), completeRun(1, 9), 2);
    merger.pump();

    assertThat(client.labels).containsExactly("0:1", "0:2");
    assertThat(merger.rowsOwed()).isEqualTo(3);
  }

  @Test
  void aTableThatEndsBelowItsOwnLimitDoesNot() {
    Merger merger = new Merger(order(false), 1, new Limit(0, 5), client);
    merger.add(table(0), completeRun(0, 1, 2), 3);
    merger.add(table(1), completeRun(1, 9), 3);
    merger.pump();

    assertThat(client.labels).containsExactly("0:1", "0:2", "1:9");
    assertThat(merger.rowsOwed()).isZero();
  }

  @Test
  void rowsOutOfOrderFailTheStatementAndNameTheTable() {
    Merger merger = new Merger(order(false), 1, Limit.NONE, client);
    merger.add(table(0), completeRun(0, 1, 7));
    merger.add(table(1), completeRun(1, 3, 2));
    merger.pump();

    assertThat(merger.done().cause()).isInstanceOf(SqlError.class).hasMessageContaining("orders_1");
  }

  @Test
  void rowsThatWentToDiskComeBackInOrder() throws TimeoutException {
    Promise<Void> merged = Promise.promise();
    CONTEXT.runOnContext(
        ignored -> {
          SpillFile spill = new SpillFile(CONTEXT, 1 << 20);
          Run evens = new Run(spill, /* pausable= */ false, 100);
          IntStream.range(0, 200).forEach(i -> evens.add(new Row(0, 2 * i).payload()));
          evens.complete();
          Merger merger = new Merger(order(false), 1, Limit.NONE, client);
          merger.add(table(0), evens);
          merger.add(
              table(1), completeRun(1, IntStream.range(0, 200).map(i -> 2 * i + 1).toArray()));
          merger.pump();
          merger.done().andThen(done -> spill.close()).onComplete(merged);
        });
    merged.future().await(1, TimeUnit.MINUTES);

    assertThat(client.labels)
        .isEqualTo(IntStream.range(0, 400).mapToObj(i -> i % 2 + ":" + i).toList());
  }

  private static Run emptyRun() {
    return new Run(new SpillFile(CONTEXT, 0), /* pausable= */ true, Integer.MAX_VALUE);
  }

  private static Run completeRun(int table, int... values) {
    Run run = emptyRun();
    IntStream.of(values).forEach(value -> run.add(new Row(table, value).payload()));
    run.complete();
    return run;
  }

  private static List<SortKey> order(boolean descending) {
    Column column = new Column("n", "int", "int", 0, 0, null, true, "");
    return List.of(new SortKey(column, descending, "n", "n", ValueOrder.NUMBERS));
  }

  private static TableShard table(int position) {
    Server server = new Server(new Endpoint("127.0.0.1", 1), "", "", ServerTls.DISABLED);
    Database shard = new Database("s0", server, "shop", new SourceLocation("", 0, ""));
    return new TableShard(
        position,
        new PhysicalTable(shard, "orders_" + position),
        new TableSchema("InnoDB", "", List.of(), List.of()),
        Map.of());
  }
}
