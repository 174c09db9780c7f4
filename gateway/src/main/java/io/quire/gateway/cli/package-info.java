/**
 * The command line. Results go to standard output, errors to standard error, and any failure gives
 * a non-zero exit code.
 */
@NullMarked
package io.quire.gateway.cli;

import org.jspecify.annotations.NullMarked;
