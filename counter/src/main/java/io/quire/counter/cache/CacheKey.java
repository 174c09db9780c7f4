package io.quire.counter.cache;

import io.quire.router.catalog.TableShard;
import java.util.Locale;

/**
 * One question to one logical table, whatever the table's versions.
 *
 * @param digest covers the deployment, the table's schema, the query's text and the session's
 *     variables
 */
record CacheKey(Kind kind, String table, Digest digest) {
  /** The entries that are kept for it. */
  enum Kind {
    COUNTS,
    CUTS,
    RECENT
  }

  /**
   * The start of all its keys. The braces put them in one slot of a cluster, so that one round trip
   * reaches them.
   */
  String prefix() {
    return "quire:{" + digest.text() + "}:";
  }

  String key(String rest) {
    return prefix() + kind.name().toLowerCase(Locale.ROOT) + ":" + rest;
  }

  /** What seals an entry that was computed from this table at this version. */
  Digest at(TableShard part, String version) {
    return digest.and(part.sql(), version);
  }
}
