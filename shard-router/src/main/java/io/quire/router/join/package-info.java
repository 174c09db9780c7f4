/**
 * Joins of a few rows that the gateway makes itself, by looking up each table's partners in turn.
 * It compares only integers, and leaves every filter and every value's text to the servers.
 */
@NullMarked
package io.quire.router.join;

import org.jspecify.annotations.NullMarked;
