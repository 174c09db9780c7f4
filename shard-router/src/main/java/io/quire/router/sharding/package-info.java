/**
 * Which physical table holds a row, and which tables a condition can match. Where a row lives is a
 * stored format: {@code docs/stored-formats.md} states it and tests pin it.
 */
@NullMarked
package io.quire.router.sharding;

import org.jspecify.annotations.NullMarked;
