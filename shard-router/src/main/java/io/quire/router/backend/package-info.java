/**
 * Connections to the MySQL servers that carry clients' statements. Each event loop has its own
 * pools, so nothing here needs a lock.
 */
@NullMarked
package io.quire.router.backend;

import org.jspecify.annotations.NullMarked;
