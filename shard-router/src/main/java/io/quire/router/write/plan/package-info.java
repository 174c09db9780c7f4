/**
 * Plans writes, by choosing the route and the steps of their pipeline. Staged writes first have
 * MySQL compute their rows, and then send those through it in batches.
 */
@NullMarked
package io.quire.router.write.plan;

import org.jspecify.annotations.NullMarked;
