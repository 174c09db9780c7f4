/**
 * One client's conversation: its variables and its transaction, and the way of each statement to
 * home or to the planner. The gateway module enters the router here.
 */
@NullMarked
package io.quire.router.session;

import org.jspecify.annotations.NullMarked;
