/**
 * The catalog of a running gateway. It runs this gateway's schema changes, and follows those of
 * other gateways and those made directly on the servers.
 */
@NullMarked
package io.quire.control.tracker;

import org.jspecify.annotations.NullMarked;
