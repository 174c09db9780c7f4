/**
 * Reads tables from the servers and holds them against the map. It also keeps each table's stub and
 * layout record in home. Calls block.
 */
@NullMarked
package io.quire.control.inspect;

import org.jspecify.annotations.NullMarked;
