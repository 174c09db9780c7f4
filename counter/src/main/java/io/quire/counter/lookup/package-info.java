/**
 * Builds, repairs and removes the lookup indexes. Triggers keep each in the database of its rows,
 * so every writer keeps it, and no write needs a second server.
 */
@NullMarked
package io.quire.counter.lookup;

import org.jspecify.annotations.NullMarked;
