package io.quire.router.catalog;

import io.quire.router.config.TableRule;
import org.jspecify.annotations.Nullable;

/**
 * How one table stands. With neither a table nor an obstacle, it has yet to be created.
 *
 * @param obstacle why it cannot be served
 * @param needsStub whether its stub is missing or out of date
 */
public record TableStatus(
    TableRule rule, @Nullable ShardedTable table, @Nullable String obstacle, boolean needsStub) {}
