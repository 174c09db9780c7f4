/**
 * Replaces the views of sharded tables in a statement by their queries. The result is ordinary SQL
 * on logical tables, which is checked and planned as if the client had sent it.
 */
@NullMarked
package io.quire.router.view;

import org.jspecify.annotations.NullMarked;
