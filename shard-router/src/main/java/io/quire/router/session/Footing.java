package io.quire.router.session;

import io.quire.router.exec.OwnStatement;
import io.quire.router.locks.TableLocks;
import io.quire.router.plan.Planner;
import io.quire.router.slow.SlowLog;
import io.quire.router.txn.Coordinator;
import io.quire.router.upkeep.LiveCatalog;
import java.util.List;

/** What sessions on one event loop work with, all built from one version of the map. */
public record Footing(
    LiveCatalog live,
    Planner planner,
    List<OwnStatement> ownStatements,
    Coordinator coordinator,
    TableLocks tableLocks,
    SlowLog slowLog) {}
