/**
 * The admin port: the health check, the metrics and the console. It only reads, and asks the
 * servers nothing while no one is looking.
 */
@NullMarked
package io.quire.gateway.console;

import org.jspecify.annotations.NullMarked;
