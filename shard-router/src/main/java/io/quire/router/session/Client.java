package io.quire.router.session;

import io.quire.router.map.User;

/**
 * Who is connected, as the login told.
 *
 * @param collationId the collation that the client named
 * @param foundRows whether UPDATE reports matched rows rather than changed ones
 */
public record Client(
    long id, User user, String host, int collationId, boolean foundRows, boolean sendsFiles) {}
