/**
 * The one pipeline through which every write of a sharded or broadcast table goes: a route to the
 * physical tables, and the {@link io.quire.router.write.WriteStep steps} that the write passes on
 * its way there. The packages below it have the steps for keys, and the planner that chooses them.
 */
@NullMarked
package io.quire.router.write;

import org.jspecify.annotations.NullMarked;
