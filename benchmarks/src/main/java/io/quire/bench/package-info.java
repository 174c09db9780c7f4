/**
 * The benchmarks: a gateway over two servers beside one MySQL that holds the same rows. Contenders
 * take turns within one run, and a time counts only if all of them gave the same answer.
 */
@NullMarked
package io.quire.bench;

import org.jspecify.annotations.NullMarked;
