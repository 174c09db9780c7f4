/**
 * CREATE, ALTER, TRUNCATE and DROP TABLE on tables of the map, as jobs. Each is tried and checked
 * first, and recorded before it changes a physical table, so that it can be finished after a crash.
 */
@NullMarked
package io.quire.control.ddl;

import org.jspecify.annotations.NullMarked;
