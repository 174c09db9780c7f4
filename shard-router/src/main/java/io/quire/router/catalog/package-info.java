/**
 * What the servers have at one moment, as statements are planned against it: the sharded tables,
 * and the views and programs in home that a stub would mislead.
 */
@NullMarked
package io.quire.router.catalog;

import org.jspecify.annotations.NullMarked;
