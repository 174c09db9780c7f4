/**
 * Holds the accounts' grants and the servers' settings against what Quire needs, and says what each
 * lack costs. It only reads.
 */
@NullMarked
package io.quire.control.preflight;

import org.jspecify.annotations.NullMarked;
