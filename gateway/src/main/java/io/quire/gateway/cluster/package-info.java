/**
 * What gateways tell each other directly: who is there, who does which job, and their clients.
 * Nothing here decides an answer, since home holds all that they must agree on.
 */
@NullMarked
package io.quire.gateway.cluster;

import org.jspecify.annotations.NullMarked;
