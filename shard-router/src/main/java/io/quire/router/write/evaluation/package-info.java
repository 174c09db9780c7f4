/**
 * Has MySQL work out a write's old and new rows before it is made, for the steps that need them.
 * Among those are the steps for a changed shard key or global id.
 */
@NullMarked
package io.quire.router.write.evaluation;

import org.jspecify.annotations.NullMarked;
