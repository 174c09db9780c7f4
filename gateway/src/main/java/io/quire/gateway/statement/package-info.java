/**
 * One class for each kind of statement, and the session state that they share. Queries and writes
 * of sharded tables go on to the planner, DDL to the control plane, and the rest to home.
 */
@NullMarked
package io.quire.gateway.statement;

import org.jspecify.annotations.NullMarked;
