/**
 * The one pipeline through which every write of a sharded or broadcast table goes. {@link
 * io.quire.router.write.PipelinePlanner} plans it: a route to the physical tables, and the {@link
 * io.quire.router.write.WriteStep steps} that the write passes on its way there. Staged writes and
 * LOAD DATA first have MySQL compute their rows, and then send those through it in batches.
 */
@NullMarked
package io.quire.router.write;

import org.jspecify.annotations.NullMarked;
