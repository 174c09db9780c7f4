/**
 * Copies rows from one server or table to another without changing a bit of them. Gathers, staged
 * writes, LOAD DATA and broadcast tables all copy through {@link io.quire.router.copy.RowCopier}.
 */
@NullMarked
package io.quire.router.copy;

import org.jspecify.annotations.NullMarked;
