package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.SpillFile;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Where one run's rows are. They are held in the gateway while they are few enough to travel
 * inline. The first row that cannot sends all of them to temporary tables.
 */
final class GatheredRows {
  /** MySQL plans for two rows of a JSON_TABLE, however many it has. */
  private static final int MOST_HELD_ROWS = 300;

  private static final int MOST_HELD_BYTES = 64 << 10;

  /** Past this many rows the connection is closed, which alone frees the disk that they took. */
  private static final int MANY_ROWS = 50_000;

  private final Catalog catalog;
  private final @Nullable SpillFile spool;
  private final Supplier<Future<TempSession>> createTables;
  private final List<Loader> loaders = new ArrayList<>();
  private final Map<String, Loader> byTable = new HashMap<>();
  private @Nullable Future<TempSession> tables;
  private boolean held;
  private long rows;
  private long heldBytes;

  /**
   * Starts with no rows.
   *
   * @param spool where inserts wait if their connection also reads sources. It cannot insert rows
   *     while it sends them.
   */
  GatheredRows(
      Catalog catalog,
      boolean mayHold,
      @Nullable SpillFile spool,
      Supplier<Future<TempSession>> createTables) {
    this.catalog = catalog;
    this.held = mayHold;
    this.spool = spool;
    this.createTables = createTables;
  }

  Loader loader(Source source) {
    Loader loader = new Loader(this, source, catalog.facts());
    loaders.add(loader);
    source.tempTables().forEach(table -> byTable.put(table.name(), loader));
    return loader;
  }

  Loader loaderOf(TempTable table) {
    return requireNonNull(byTable.get(table.name()));
  }

  /** Whether it is the first table of the source that was read first. */
  boolean cameFirst(TempTable table) {
    return !loaders.isEmpty() && loaders.get(0).firstTable().name().equals(table.name());
  }

  boolean areHeld() {
    return held;
  }

  @Nullable SpillFile spool() {
    return spool;
  }

  /** The connection that has the temporary tables, which are made when it is first asked for. */
  Future<TempSession> tables() {
    if (tables == null) {
      tables = Steps.attempt(createTables);
    }
    return tables;
  }

  void count(String table) {
    long mostRows = catalog.map().limits().gatherRows();
    if (++rows > mostRows) {
      throw Errors.overLimit(
          mostRows + " rows gathered for one statement, reached at " + table,
          "Filter that table by its own columns, join on shard keys, or raise limits.gather_rows. EXPLAIN shows what is gathered.");
    }
    if (rows == MANY_ROWS) {
      tables().onSuccess(session -> session.connection().retire());
    }
  }

  /** Whether the row that was last counted can be held too. */
  boolean reserve(int bytes) {
    heldBytes += bytes;
    return rows <= MOST_HELD_ROWS && heldBytes <= MOST_HELD_BYTES;
  }

  void stopHolding() {
    held = false;
    loaders.forEach(Loader::release);
  }

  /** Drops all rows, so that the sources can be read again. */
  Future<?> clear() {
    return settle()
        .compose(
            ignored ->
                Steps.inTurn(
                    held ? List.<String>of() : byTable.keySet(),
                    name ->
                        tables().compose(own -> own.own("DELETE FROM " + name, RowSink.DISCARD))))
        .onSuccess(
            ignored -> {
              loaders.clear();
              byTable.clear();
              rows = 0;
              heldBytes = 0;
            });
  }

  /** Waits until all rows so far are held or in their tables. No source may be under way. */
  Future<?> settle() {
    return held
        ? Future.succeededFuture()
        : tables().compose(ignored -> Steps.inTurn(loaders, Loader::finish));
  }
}
