package io.quire.protocol.statement;

import io.quire.protocol.sql.Tokens;
import org.jspecify.annotations.Nullable;

/** A statement that begins, ends or configures a transaction. What it does not say is null. */
public sealed interface TransactionControl extends Statement {
  /** As SET TRANSACTION names them. */
  enum IsolationLevel {
    READ_UNCOMMITTED,
    READ_COMMITTED,
    REPEATABLE_READ,
    SERIALIZABLE
  }

  /** BEGIN or START TRANSACTION. */
  record Begin(Tokens text, @Nullable Boolean readOnly, boolean consistentSnapshot)
      implements TransactionControl {
    @Override
    public Verb verb() {
      return Verb.BEGIN;
    }
  }

  /** COMMIT, or ROLLBACK of the whole transaction. */
  record End(Tokens text, boolean commits, @Nullable Boolean chain) implements TransactionControl {
    @Override
    public Verb verb() {
      return commits ? Verb.COMMIT : Verb.ROLLBACK;
    }
  }

  /** SAVEPOINT, ROLLBACK TO or RELEASE SAVEPOINT, as its verb tells. */
  record Savepoint(Tokens text, Verb verb, String name) implements TransactionControl {}

  /**
   * SET TRANSACTION.
   *
   * @param session false if it is for the next transaction alone
   */
  record SetTransaction(
      Tokens text, boolean session, @Nullable IsolationLevel isolation, @Nullable Boolean readOnly)
      implements TransactionControl {
    @Override
    public Verb verb() {
      return Verb.SET;
    }
  }
}
