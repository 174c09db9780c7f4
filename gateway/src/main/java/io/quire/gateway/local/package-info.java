/**
 * MySQL servers on loopback for the demo, the tests and the benchmarks. It finds or installs a
 * server program, runs it in a directory of the caller's choice, and stops it with the JVM. It runs
 * Redis and gateway processes likewise.
 */
@NullMarked
package io.quire.gateway.local;

import org.jspecify.annotations.NullMarked;
