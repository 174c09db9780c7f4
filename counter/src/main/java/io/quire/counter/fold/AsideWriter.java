package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.NODE;

import io.quire.counter.rank.Node;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import java.util.ArrayList;
import java.util.List;

/**
 * Stores a build's nodes and groups where no reader finds them: under fresh ids, and in families
 * that do not exist. A small build's wait in memory for its last transaction.
 */
final class AsideWriter implements AutoCloseable {
  /** What is added to the family of a group that is not yet in use. */
  static final int ASIDE = 128;

  private final StoredCounter counter;
  private final AdminConnection reader;

  /** The reader's connection is taken up by its snapshot. */
  private final AdminConnections own;

  private final List<String> nodes = new ArrayList<>();
  private final List<String> groups = new ArrayList<>();
  private int length;
  private long nextId;

  AsideWriter(StoredCounter counter, AdminConnections connections, long firstId) {
    this.counter = counter;
    this.reader = connections.to(counter.table().database());
    this.own = connections.another();
    this.nextId = firstId;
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
      // If that connection has ended then so has its lock, and these ids may be another's.
      reader.execute("DO 0");
      Statements inserts = new Statements();
      inserts.add(StoredCounter.MODE_SQL);
      drainTo(inserts);
      inserts.run(own.to(counter.table().database()));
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
