/**
 * What the servers have at one moment, as statements are planned against it: the sharded tables,
 * and the views and programs in home that a stub would mislead. The {@link
 * io.quire.router.catalog.Topology} is home's record of where their rows lie.
 */
@NullMarked
package io.quire.router.catalog;

import org.jspecify.annotations.NullMarked;
