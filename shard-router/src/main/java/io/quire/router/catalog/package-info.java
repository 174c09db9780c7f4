/**
 * The sharded tables as the servers really have them. This package checks the map against the
 * servers, adopts, creates, alters and drops tables, and keeps their shells and records in home. It
 * also finds the views and programs in home that a shell would mislead.
 */
@NullMarked
package io.quire.router.catalog;

import org.jspecify.annotations.NullMarked;
