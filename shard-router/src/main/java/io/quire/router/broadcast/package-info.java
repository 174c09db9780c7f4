/**
 * How the copies of a broadcast table follow home's. They run the client's statement too where that
 * must give the same rows, and are otherwise given home's rows. The write pipeline has a step that
 * does either.
 */
@NullMarked
package io.quire.router.broadcast;

import org.jspecify.annotations.NullMarked;
