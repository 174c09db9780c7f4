/**
 * Stored listings: a query's result, kept as a table in home. A refresh replaces its rows in one
 * transaction, so MySQL's own snapshots show each reader one result whole. Each row has its
 * position as its primary key, which turns an offset into a look-up.
 */
@NullMarked
package io.quire.pager.listing;

import org.jspecify.annotations.NullMarked;
