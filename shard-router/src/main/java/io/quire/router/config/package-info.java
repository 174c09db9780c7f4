/**
 * The shard map: what the YAML file says, as immutable values. Reading it needs no server; whether
 * the servers agree with it is the business of {@code catalog}.
 */
@NullMarked
package io.quire.router.config;

import org.jspecify.annotations.NullMarked;
