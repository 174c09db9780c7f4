/**
 * Works a shard map out from the servers: which tables belong together, and what their rows prove
 * about the key and the method. It only reads.
 */
@NullMarked
package io.quire.control.discovery;

import org.jspecify.annotations.NullMarked;
