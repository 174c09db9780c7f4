package io.quire.counter.maintenance;

import io.quire.counter.store.CounterLayout;
import io.quire.protocol.error.Errors;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnections;

/** Refuses, until the package that folds has a builder. */
record CounterBuilder(PhysicalTable table, CounterLayout layout, AdminConnections connections) {
  record Tally(long rows, long missed, boolean agreed) {}

  Tally build() {
    throw Errors.unsupported("counting the rows of " + table, "It is scanned.");
  }
}
