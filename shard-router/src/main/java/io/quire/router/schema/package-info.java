/**
 * What MySQL says of a table: its columns, their types and its indexes. It also knows how each type
 * is ordered, so that rows from several tables can be merged as MySQL would sort them.
 */
@NullMarked
package io.quire.router.schema;

import org.jspecify.annotations.NullMarked;
