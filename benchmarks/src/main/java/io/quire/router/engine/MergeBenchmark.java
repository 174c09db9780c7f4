package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.wire.PayloadWriter;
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
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.Blackhole;

/**
 * JMH: the time for each row of a merge by time and id. It is in the router's package so that the
 * merger need not be public.
 */
@State(Scope.Thread)
public class MergeBenchmark {
  private static final int ROWS = 10_000;
  private static final int VISIBLE_COLUMNS = 3;
  private static final List<SortKey> ORDER =
      List.of(
          key("create_time", "datetime", ValueOrder.BYTES),
          key("id", "bigint", ValueOrder.NUMBERS));

  private record Table(TableShard part, List<byte[]> rows) {}

  @Param({"8", "64"})
  public int tables = 8;

  private final Vertx vertx = Vertx.vertx();
  private final SpillFile unused = new SpillFile(vertx.getOrCreateContext(), 0);
  private final List<Table> sorted = new ArrayList<>();

  @Setup
  public void prepare() {
    Server server = new Server(new Endpoint("127.0.0.1", 0), "", "", ServerTls.DISABLED);
    Database shard = new Database("s0", server, "shop", new SourceLocation("", 0, ""));
    TableSchema schema = new TableSchema("InnoDB", "", List.of(), List.of());
    for (int i = 0; i < tables; i++) {
      TableShard part =
          new TableShard(i, new PhysicalTable(shard, "orders_" + i), schema, Map.of());
      sorted.add(new Table(part, new ArrayList<>()));
    }
    SplittableRandom random = new SplittableRandom(1);
    for (int id = 0; id < ROWS; id++) {
      // Four rows share each second, so that the id has ties to break.
      String time = String.format(Locale.ROOT, "2024-01-01 00:%02d:%02d", id / 240, id / 4 % 60);
      PayloadWriter row = new PayloadWriter();
      for (String value : List.of("" + id, "1 Harbour Road, Amsterdam", time, time, "" + id)) {
        row.lengthEncodedBytes(value.getBytes(UTF_8));
      }
      sorted.get(random.nextInt(tables)).rows.add(row.build());
    }
  }

  @TearDown
  public void stop() {
    vertx.close().await();
  }

  @Benchmark
  @OperationsPerInvocation(ROWS)
  public void merge(Blackhole client) {
    Merger merger = new Merger(ORDER, VISIBLE_COLUMNS, Limit.NONE, client::consume);
    for (Table table : sorted) {
      Run run = new Run(unused, /* pausable= */ true, Integer.MAX_VALUE);
      table.rows.forEach(run::add);
      run.complete();
      merger.add(table.part, run);
    }
    merger.pump();
    if (!merger.done().succeeded()) {
      throw new IllegalStateException("The merge did not reach its end", merger.done().cause());
    }
  }

  private static SortKey key(String name, String type, Comparator<byte[]> order) {
    return new SortKey(
        new Column(name, type, type, 0, 0, null, false, ""), false, name, name, order);
  }
}
