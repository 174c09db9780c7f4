package io.quire.gateway.session;

import io.quire.control.locks.TableLocks;
import io.quire.control.tracker.LiveCatalog;
import io.quire.router.engine.OwnStatement;
import io.quire.router.planner.Planner;
import io.quire.router.slowlog.SlowLog;
import io.quire.router.txn.TransactionRuntime;
import java.util.List;

/** What sessions on one event loop work with, all built from one version of the map. */
public record EventLoopServices(
    LiveCatalog live,
    Planner planner,
    List<OwnStatement> ownStatements,
    TransactionRuntime runtime,
    TableLocks tableLocks,
    SlowLog slowLog,
    StatementMeters meters) {}
