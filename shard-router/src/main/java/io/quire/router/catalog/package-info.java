/**
 * The sharded tables as the servers really have them. This package checks the map against the
 * servers, adopts, creates and drops tables, and keeps their shells and records in home.
 */
@NullMarked
package io.quire.router.catalog;

import org.jspecify.annotations.NullMarked;
