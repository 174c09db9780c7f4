package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.quire.router.xa.Xid;
import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/**
 * A transaction's part on one server: a plain transaction, or an XA branch that can be prepared.
 */
final class Branch {
  private final Server server;
  private final Connection connection;
  private final @Nullable Xid xid;
  private boolean used;
  private boolean changed;
  private boolean locking;

  /** So many of the transaction's savepoints are set here. It has done nothing since the others. */
  private int savepoints;

  private Future<Ok> begun = Future.succeededFuture(Ok.NOTHING);

  /** True also until it has begun. */
  private boolean over = true;

  /** The reply to its commit in one phase, before which its connection may serve nobody else. */
  private Future<Ok> committed = Future.succeededFuture(Ok.NOTHING);

  Branch(Server server, Connection connection, @Nullable Xid xid) {
    this.server = server;
    this.connection = connection;
    this.xid = xid;
  }

  Server server() {
    return server;
  }

  Connection connection() {
    return connection;
  }

  boolean isPlain() {
    return xid == null;
  }

  /** False while it only holds a snapshot that no statement has needed. */
  boolean isUsed() {
    return used;
  }

  boolean isChanged() {
    return changed;
  }

  /** Whether it has written or has read with locks, and so cannot be begun anew. */
  boolean holdsLocks() {
    return changed || locking;
  }

  void use(boolean changing, boolean withLocks) {
    used = true;
    changed |= changing;
    locking |= withLocks;
  }

  /**
   * @param session what the connection would run with by itself
   */
  Future<Ok> begin(Characteristics wanted, Characteristics session, boolean withSnapshot) {
    over = false;
    savepoints = 0;
    String access = requireNonNull(wanted.readOnly()) ? "READ ONLY" : "READ WRITE";
    if (wanted.isolation() != session.isolation() || (xid != null && !wanted.equals(session))) {
      connection.require(
          "SET TRANSACTION ISOLATION LEVEL "
              + requireNonNull(wanted.isolation()).sql()
              + ", "
              + access);
    }
    String sql;
    if (xid != null) {
      sql = "XA START " + xid.sql();
    } else if (withSnapshot) {
      sql = "START TRANSACTION WITH CONSISTENT SNAPSHOT, " + access;
    } else {
      // A read-only server would refuse READ WRITE, and the refusal must be left to the write.
      boolean implied = !requireNonNull(wanted.readOnly()) && !requireNonNull(session.readOnly());
      sql = implied ? "START TRANSACTION" : "START TRANSACTION " + access;
    }
    begun = connection.require(sql);
    return begun;
  }

  /** The reply to its latest {@link #begin}. */
  Future<Ok> begun() {
    return begun;
  }

  /** Sends those of the savepoints that it lacks. A failure closes the connection. */
  void setSavepoints(int count) {
    for (; savepoints < count; savepoints++) {
      connection.require(Savepoints.setSql(savepoints));
    }
  }

  /** The server need not hear of it, since the next savepoint with an index replaces the last. */
  void forgetSavepointsFrom(int index) {
    savepoints = Math.min(savepoints, index);
  }

  Future<Ok> rollBackTo(int index) {
    forgetSavepointsFrom(index + 1);
    return savepoints > index
        ? connection.require(Savepoints.rollBackSql(index))
        : Future.succeededFuture(Ok.NOTHING);
  }

  /** After an error, says whether the server still has the transaction. */
  Future<Boolean> isAlive() {
    return connection
        .execute(xid == null ? "DO 0" : xid.participant().probeSql())
        .map(ignored -> connection.inTransaction())
        .otherwise(false);
  }

  /** Ends it in one phase. */
  Future<Ok> commit() {
    over = true;
    if (xid == null) {
      committed = connection.require("COMMIT AND NO CHAIN NO RELEASE");
    } else {
      connection.require("XA END " + xid.sql());
      committed = connection.require("XA COMMIT " + xid.sql() + " ONE PHASE");
    }
    return committed;
  }

  Future<Ok> prepare() {
    String name = requireNonNull(xid).sql();
    connection.require("XA END " + name);
    return connection.require("XA PREPARE " + name);
  }

  /**
   * A failure closes the connection, as it must: the branch still locks that connection's delta
   * rows.
   */
  Future<Ok> commitPrepared() {
    over = true;
    return connection.require("XA COMMIT " + requireNonNull(xid).sql());
  }

  /** Leaves its end to recovery. */
  void letGo() {
    over = true;
    connection.close(Errors.interrupted());
  }

  Future<Ok> rollback() {
    if (over) {
      return committed;
    }
    over = true;
    if (xid == null) {
      return connection.require("ROLLBACK");
    }
    // This fails if the branch is prepared or has been given up, and neither matters.
    connection.execute("XA END " + xid.sql());
    return connection.require("XA ROLLBACK " + xid.sql());
  }
}
