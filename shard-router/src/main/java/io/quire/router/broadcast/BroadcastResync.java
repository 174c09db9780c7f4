package io.quire.router.broadcast;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.RowDigest;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * Gives every copy the rows of home's. It reads all of them, and rewrites only the buckets in which
 * a copy differs. No other writer may be at work on the table.
 */
public final class BroadcastResync {
  private static final long BATCH_BYTES = 4 << 20;
  private static final long MOST_BUCKET_BYTES = 16 << 20;

  /** A locking read sees the newest rows, and waits for a commit that has yet to reach a copy. */
  private static final String NEWEST = " LOCK IN SHARE MODE";

  private record Bucket(String sum, long bytes) {}

  private final ShardedTable table;
  private final RowDigest digest;
  private final List<Column> columns;

  public BroadcastResync(ShardedTable table) {
    this.table = table;
    this.digest = new RowDigest(table.schema());
    this.columns = table.schema().columns().stream().filter(each -> !each.isGenerated()).toList();
  }

  /** Runs in a transaction of its own, for a client that has none open. */
  public Future<Void> runAlone(Execution execution) {
    Settings client = execution.settings();
    Settings own =
        new Settings(client.variables().with("autocommit", "1"), true, client.characteristics());
    return execution
        .transactions()
        .write(
            table.parts().stream().map(TableShard::server).collect(Collectors.toSet()),
            table.rule().physical(),
            own,
            true,
            connections -> run(connections.to(execution.home()), connections, own.variables()));
  }

  /** Takes the connection that has written home's copy, and the variables that it has now. */
  public Future<Void> run(Connection home, Connections connections, Variables variables) {
    // Checksums must tell apart all that differs.
    Variables exact = RowCopier.exact(variables).with("collation_connection", "utf8mb4_bin");
    return home.assume(exact)
        .compose(ignored -> buckets(home, table.parts().get(0)))
        .compose(
            wanted ->
                Steps.inTurn(
                    table.parts().subList(1, table.parts().size()),
                    copy ->
                        connections
                            .to(copy.server())
                            .assume(exact)
                            .compose(shard -> resync(home, wanted, shard, copy))));
  }

  private Future<?> resync(
      Connection home, Map<String, Bucket> wanted, Connection shard, TableShard copy) {
    return buckets(shard, copy)
        .compose(
            found -> {
              Set<String> unlike = new TreeSet<>(wanted.keySet());
              unlike.addAll(found.keySet());
              unlike.removeIf(name -> Objects.equals(wanted.get(name), found.get(name)));
              return unlike.isEmpty()
                  ? Future.succeededFuture()
                  : rewrite(unlike, home, wanted, shard, copy);
            });
  }

  /** All old rows go first, since a new one may have the key of an old one in any bucket. */
  private Future<Void> rewrite(
      Set<String> unlike,
      Connection home,
      Map<String, Bucket> wanted,
      Connection shard,
      TableShard copy) {
    List<List<String>> batches = batches(unlike, wanted);
    return send(shard, "DELETE FROM " + copy.sql() + within(unlike))
        .compose(
            ignored ->
                Steps.inTurn(
                    batches,
                    batch ->
                        inserts(home, batch, copy)
                            .compose(all -> Steps.inTurn(all, sql -> send(shard, sql)))))
        .compose(ignored -> buckets(shard, copy))
        .compose(
            found ->
                found.equals(wanted)
                    ? Future.succeededFuture()
                    : Future.failedFuture(
                        refusal(
                            "a value that does not survive being copied, such as a date inside JSON")));
  }

  private List<List<String>> batches(Set<String> unlike, Map<String, Bucket> wanted) {
    List<List<String>> batches = new ArrayList<>();
    long bytes = BATCH_BYTES;
    for (String name : unlike) {
      Bucket bucket = wanted.get(name);
      if (bucket == null) {
        continue;
      }
      if (bucket.bytes > MOST_BUCKET_BYTES) {
        throw refusal("rows of over " + (MOST_BUCKET_BYTES >> 20) + " MiB");
      }
      if (bytes + bucket.bytes > BATCH_BYTES) {
        batches.add(new ArrayList<>());
        bytes = 0;
      }
      batches.get(batches.size() - 1).add(name);
      bytes += bucket.bytes;
    }
    return batches;
  }

  /** Home and a copy may share a connection, so a batch is read whole before any of it is sent. */
  private Future<List<String>> inserts(Connection home, List<String> batch, TableShard copy) {
    List<String> statements = new ArrayList<>();
    RowCopier copier =
        RowCopier.inUtc(
            columns,
            rows -> {
              statements.add("INSERT INTO " + copy.sql() + RowCopier.valuesSql(columns, rows));
              return Future.succeededFuture();
            });
    String select =
        "SELECT " + RowCopier.selectList(columns) + " FROM " + table.parts().get(0).sql();
    return home.query((select + within(batch) + NEWEST).getBytes(UTF_8), copier)
        .compose(ignored -> copier.finish())
        .map(statements);
  }

  private Future<Map<String, Bucket>> buckets(Connection connection, TableShard copy) {
    Map<String, Bucket> buckets = new HashMap<>();
    return connection
        .query(
            (digest.bucketsSql(copy) + NEWEST).getBytes(UTF_8),
            payload -> {
              TextRow row = new TextRow(payload);
              buckets.put(row.text(0), new Bucket(row.text(1), row.number(2)));
            })
        .map(buckets);
  }

  private String within(Collection<String> buckets) {
    return " WHERE " + digest.bucketSql() + " IN ('" + String.join("','", buckets) + "')";
  }

  private static Future<?> send(Connection connection, String sql) {
    return connection.query(sql.getBytes(UTF_8), RowSink.DISCARD);
  }

  private RuntimeException refusal(String what) {
    return Errors.unsupported(
        "this write to the broadcast table "
            + table.name()
            + ", whose rows must be copied from home and include "
            + what,
        "Write it with constants and without LIMIT, so that each copy can run it.");
  }
}
