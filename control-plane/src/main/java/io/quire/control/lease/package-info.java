/**
 * How gateways agree on the schema through home alone. Each serves under a short lease, and a
 * change goes on only when every other gateway has acknowledged its notice or has lost its lease.
 */
@NullMarked
package io.quire.control.lease;

import org.jspecify.annotations.NullMarked;
