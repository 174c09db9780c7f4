package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.RowAccess;
import io.quire.router.config.PhysicalTable;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Visibility;
import java.util.Collection;

/**
 * All that a plan may depend on of its session.
 *
 * @param selectLimit what sql_select_limit makes of a query that has no LIMIT
 * @param inTransaction whether home's tables may look different to it than to another connection
 * @param hasReservedConnection whether it has temporary tables or locks on a connection of its own
 * @param clocksAgree whether a server that is left to itself would give home's time
 * @param acceptsStaleCounts whether it has set {@code quire_staleness}
 */
public record SessionView(
    Settings settings,
    Limit selectLimit,
    Isolation isolation,
    boolean inTransaction,
    boolean hasReservedConnection,
    boolean clocksAgree,
    boolean acceptsStaleCounts,
    Reads reads) {

  /** What a read would see, which depends on what the session's transaction has written. */
  public interface Reads {
    Visibility visibility(Collection<PhysicalTable> tables, boolean readsPlain, RowAccess access);
  }

  static SessionView of(Execution execution, Limit selectLimit) {
    SessionTransaction transactions = execution.transactions();
    Settings settings = execution.settings();
    return new SessionView(
        settings,
        selectLimit,
        requireNonNull(transactions.characteristics(settings).isolation()),
        transactions.isOpen() || !settings.autocommit() || transactions.hasLockedTables(),
        transactions.pinnedThread().isPresent(),
        execution.clocksAgree(),
        !execution.staleness().isZero(),
        execution::visibility);
  }

  /** What a read of these physical tables, and no others, would see. */
  public Visibility visibility(Collection<PhysicalTable> tables, RowAccess access) {
    return reads.visibility(tables, false, access);
  }

  public boolean hasMode(String sqlMode) {
    return settings.hasMode(sqlMode);
  }
}
