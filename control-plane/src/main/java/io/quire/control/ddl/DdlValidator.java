package io.quire.control.ddl;

import io.quire.control.inspect.SchemaFingerprint;
import io.quire.control.inspect.TableReader;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.CheckNames;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.MapException;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.schema.TableSchema;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Finds out whether the gateway would refuse a schema change, before the client's transaction is
 * committed for it. It does not queue behind other changes, which may be waiting for that
 * transaction. MySQL's own errors are left to the change itself, since they follow the commit.
 */
public record DdlValidator(Vertx vertx, Workers workers, Catalog catalog, TableRule rule) {
  /** Takes what runs the client's CREATE TABLE under another name, and blocks. */
  public Future<Void> create(Consumer<PhysicalTable> definition) {
    return run(
        connections -> {
          TableSchema schema = DdlDryRun.ofNew(first().database(), definition, connections);
          try {
            new TableReader(catalog.map(), connections).validate(rule, schema);
            return Future.succeededFuture();
          } catch (MapException unfit) {
            return Future.failedFuture(Errors.disagreesWithMap(unfit.forClients()));
          }
        });
  }

  public Future<Void> alter(Alteration alteration, Alteration.Sender sender) {
    return run(
        connections -> {
          ShardedTable table = catalog.table(rule.name());
          AdminConnection shard = connections.to(first().database());
          // The table may be promised to DDL that waits for this client.
          shard.execute(LockRetryingDdl.SHORT_WAIT);
          TableSchema before = new Dictionary(shard).schema(first().name());
          if (before != null) {
            SchemaFingerprint fingerprint =
                SchemaFingerprint.read(shard, new CheckNames(rule.name(), first().name()), before);
            TableSchema after =
                DdlDryRun.of(rule, first(), fingerprint, sender, connections).schema();
            AlterationGuard guard = new AlterationGuard(catalog.map(), connections, table);
            guard.requireNamesKept(alteration, after);
            guard.requireSafe(after);
            guard.requireNoRowsToNumber(alteration, after);
          }
          return Future.succeededFuture();
        });
  }

  private Future<Void> run(Function<AdminConnections, Future<Void>> verdict) {
    return workers
        .call(
            () -> {
              try (AdminConnections connections = new AdminConnections(vertx)) {
                return verdict.apply(connections);
              }
            })
        .compose(
            given -> given,
            failure ->
                failure instanceof SqlError && !SqlError.is(failure, SqlError.UNSUPPORTED)
                    ? Future.succeededFuture()
                    : Future.failedFuture(failure));
  }

  private PhysicalTable first() {
    return rule.physical().get(0);
  }
}
