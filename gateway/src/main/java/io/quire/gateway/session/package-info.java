/**
 * One client's session. Each statement is admitted here, handed to the class that runs its kind,
 * retried after a schema change, timed and recorded.
 */
@NullMarked
package io.quire.gateway.session;

import org.jspecify.annotations.NullMarked;
