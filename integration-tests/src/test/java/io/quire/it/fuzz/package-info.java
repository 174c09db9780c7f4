/** A seeded generator of schemas, rows, writes and queries, for comparing with one MySQL. */
package io.quire.it.fuzz;
