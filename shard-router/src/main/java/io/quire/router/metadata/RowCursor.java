package io.quire.router.metadata;

import io.quire.router.metadata.AdminConnection.Row;
import io.vertx.core.Future;
import io.vertx.sqlclient.Cursor;
import io.vertx.sqlclient.PreparedStatement;
import io.vertx.sqlclient.RowSet;
import java.util.Collections;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/**
 * A result that the server keeps in a temporary table and hands out in parts. Its connection may
 * run other statements meanwhile. Calls block.
 */
public final class RowCursor implements Iterator<Row>, AutoCloseable {
  private final AdminConnection connection;
  private final PreparedStatement statement;
  private final Cursor cursor;
  private final int rowsAtOnce;
  private Iterator<io.vertx.sqlclient.Row> part = Collections.emptyIterator();

  /** The next part is on its way while the caller works on this one. */
  private @Nullable Future<RowSet<io.vertx.sqlclient.Row>> coming;

  RowCursor(AdminConnection connection, PreparedStatement statement, int rowsAtOnce) {
    this.connection = connection;
    this.statement = statement;
    this.cursor = statement.cursor();
    this.rowsAtOnce = rowsAtOnce;
    this.coming = cursor.read(rowsAtOnce);
  }

  @Override
  public boolean hasNext() {
    while (!part.hasNext() && coming != null) {
      part = connection.await(coming, AdminConnection.SCAN_TIME).iterator();
      coming = cursor.hasMore() ? cursor.read(rowsAtOnce) : null;
    }
    return part.hasNext();
  }

  @Override
  public Row next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return AdminConnection.asText(part.next());
  }

  /** It waits, since {@link DriverGuard} refuses a command that has queued behind this one. */
  @Override
  public void close() {
    if (coming != null) {
      connection.await(coming, AdminConnection.SCAN_TIME);
    }
    connection.await(statement.close(), AdminConnection.SCAN_TIME);
  }
}
