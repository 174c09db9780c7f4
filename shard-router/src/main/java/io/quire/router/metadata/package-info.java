/**
 * The gateway's own SQL, over Vert.x MySQL Client: its connections and named locks, its own tables
 * ({@link io.quire.router.metadata.MetadataStore}) and MySQL's {@link
 * io.quire.router.metadata.Dictionary}. Calls block, so they run on worker threads. No client's SQL
 * or rows come this way.
 */
@NullMarked
package io.quire.router.metadata;

import org.jspecify.annotations.NullMarked;
