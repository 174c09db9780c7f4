package io.quire.gateway.statement;

import io.quire.router.config.User;

/**
 * Who is connected, as the login told.
 *
 * @param collationId the collation that the client named
 * @param foundRows whether UPDATE reports matched rows rather than changed ones
 */
public record ClientInfo(
    long id, User user, String host, int collationId, boolean foundRows, boolean sendsFiles) {}
