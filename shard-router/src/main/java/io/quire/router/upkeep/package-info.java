/**
 * Keeps the catalog and the servers in step. It checks the map against the servers, adopts,
 * creates, alters and drops tables, and keeps their shells and records in home.
 */
@NullMarked
package io.quire.router.upkeep;

import org.jspecify.annotations.NullMarked;
