/**
 * Keeps the unique keys that no physical table can keep alone. A write stores its rows, probes the
 * other tables for their values, and only then commits.
 */
@NullMarked
package io.quire.router.write.unique;

import org.jspecify.annotations.NullMarked;
