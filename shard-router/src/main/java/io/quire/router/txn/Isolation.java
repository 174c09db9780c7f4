package io.quire.router.txn;

/** MySQL's isolation levels. */
public enum Isolation {
  READ_UNCOMMITTED,
  READ_COMMITTED,
  REPEATABLE_READ,
  SERIALIZABLE;

  public static Isolation ofVariable(String value) {
    return valueOf(value.replace('-', '_'));
  }

  /** Whether a locking read keeps new rows out of what it has passed. */
  public boolean locksGaps() {
    return this == REPEATABLE_READ || this == SERIALIZABLE;
  }

  public String variableValue() {
    return name().replace('_', '-');
  }

  public String sql() {
    return name().replace('_', ' ');
  }
}
