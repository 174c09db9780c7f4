/**
 * Deep pages in two phases: locate where the page starts, by the rank index and by probing, and
 * then fetch its rows alone. The locating is apart from SQL, so that it can be tested against plain
 * lists. A page near the start asks each table only for its fair share of the rows.
 */
@NullMarked
package io.quire.pager;

import org.jspecify.annotations.NullMarked;
