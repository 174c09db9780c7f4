/**
 * CREATE, ALTER, TRUNCATE and DROP TABLE on sharded tables. Each is tried and checked first, and
 * recorded in home before it touches a physical table, so that it can be finished after a crash.
 */
@NullMarked
package io.quire.control.ddl;

import org.jspecify.annotations.NullMarked;
