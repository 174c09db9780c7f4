package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.NODE;

import io.quire.counter.rank.Node;
import io.quire.counter.store.CounterTable;
import io.quire.protocol.error.Errors;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Stores a build's nodes and groups where no reader finds them: under fresh ids, and in families
 * that do not exist. A small build's wait in memory for its last transaction.
 */
final class AsideWriter implements AutoCloseable {
  /** What is added to the family of a group that is not yet in use. */
  static final int ASIDE = 128;

  private final StoredCounter counter;
  private final AdminConnections own;
  private final String lockSql;
  private final long lockHolder;
  private @Nullable AdminConnection spare;
  private final List<String> nodes = new ArrayList<>();
  private final List<String> groups = new ArrayList<>();
  private int length;
  private long nextId;

  /**
   * @param lockHolder the connection with the counter's lock, without which the ids may be
   *     another's
   */
  AsideWriter(StoredCounter counter, AdminConnections connections, long lockHolder, long firstId) {
    this.counter = counter;
    this.own = connections.another();
    this.lockSql = CounterTable.foldLock(counter.table().name()).nameSql();
    this.lockHolder = lockHolder;
    this.nextId = firstId;
  }

  /** A second connection, since the build's own is taken up by its snapshot. */
  AdminConnection spare() {
    if (spare == null) {
      spare = own.to(counter.table().database());
      spare.execute(StoredCounter.MODE_SQL);
    }
    return spare;
  }

  long allocate(int count) {
    nextId += count;
    return nextId - count;
  }

  long nextId() {
    return nextId;
  }

  long add(Node node) {
    long id = allocate(1);
    put(id, node);
    return id;
  }

  void put(long id, Node node) {
    keep(nodes, StoredCounter.row(NODE, id, 0, node.encode()));
  }

  void addGroups(List<String> rows) {
    rows.forEach(row -> keep(groups, row));
  }

  /** Adds what is left to the last transaction, and puts the groups from an id on to use. */
  void publish(long firstId, Statements transaction) {
    drainTo(transaction);
    if (counter.hasGroups()) {
      transaction.add(
          "UPDATE %s SET %s = %2$s - %s WHERE %s >= %s AND %2$s >= %3$s"
              .formatted(counter.groupsSql(), FAMILY, ASIDE, ID, firstId));
    }
  }

  private void keep(List<String> rows, String row) {
    rows.add(row);
    length += row.length();
    if (length > Statements.MOST_LENGTH / 2) {
      Statements inserts = new Statements();
      drainTo(inserts);
      AdminConnection connection = spare();
      if (!connection
          .value("SELECT IS_USED_LOCK(" + lockSql + ")")
          .equals(Long.toString(lockHolder))) {
        throw Errors.busy("The build of the counter of " + counter.table() + " has lost its lock");
      }
      inserts.run(connection);
    }
  }

  private void drainTo(Statements statements) {
    statements.addRows(counter.insertSql(), nodes, "");
    statements.addRows(counter.insertGroupsSql(), groups, "");
    forgetWaiting();
  }

  void forgetWaiting() {
    nodes.clear();
    groups.clear();
    length = 0;
  }

  @Override
  public void close() {
    own.close();
  }
}
