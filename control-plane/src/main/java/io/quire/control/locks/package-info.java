/**
 * LOCK TABLES for sharded and broadcast tables. MySQL's own table locks cannot serve, since a
 * connection that holds one can take no part in an atomic commit. So the gateways track which
 * tables their clients use, and agree on each lock through home's registry.
 */
@NullMarked
package io.quire.control.locks;

import org.jspecify.annotations.NullMarked;
