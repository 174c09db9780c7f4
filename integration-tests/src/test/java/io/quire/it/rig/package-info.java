/**
 * What the integration tests stand on: three shared MySQL servers, the gateway as a process, and
 * clients that send one statement to both the gateway and a plain MySQL, the oracle.
 */
package io.quire.it.rig;
