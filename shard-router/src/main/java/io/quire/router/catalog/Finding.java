package io.quire.router.catalog;

import io.quire.router.map.TableRule;
import org.jspecify.annotations.Nullable;

/**
 * How one table stands. With neither a table nor an obstacle, it has yet to be created.
 *
 * @param obstacle why it cannot be served
 * @param needsShell whether its shell is missing or out of date
 */
public record Finding(
    TableRule rule, @Nullable ShardedTable table, @Nullable String obstacle, boolean needsShell) {}
