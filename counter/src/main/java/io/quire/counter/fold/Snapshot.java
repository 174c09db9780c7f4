package io.quire.counter.fold;

import io.quire.counter.store.Header;
import io.quire.router.metadata.AdminConnection;

/**
 * A counter as one round of folding sees and edits it.
 *
 * @param tableRows those that were folded before this round
 */
record Snapshot(
    AdminConnection shard,
    StoredCounter counter,
    Header header,
    long tableRows,
    Combinations combinations,
    Nodes nodes,
    Indexes indexes) {}
