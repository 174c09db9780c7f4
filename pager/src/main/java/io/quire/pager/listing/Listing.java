package io.quire.pager.listing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.sql.RowCap;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Hashes;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.config.ListingRule;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.OwnNames;
import java.util.HexFormat;

/** A listing of the map, and the names under which it is stored. Those are a stored format. */
record Listing(ListingRule rule) {
  private static final int DIGEST_LENGTH = 32;

  String name() {
    return rule.name();
  }

  String tableSql() {
    return SqlBuilder.quoted(rule.name());
  }

  String digest() {
    return digestOf(rule.query().strip());
  }

  /**
   * The invisible primary key, which numbers the rows from 1. Its name holds the query's digest, so
   * a statement that uses it can never be answered from the result of another query.
   */
  String position() {
    return OwnNames.LISTING_POSITION + digest();
  }

  /** How the tables start that a refresh makes for a moment. */
  static String draftPrefix(String name) {
    return OwnNames.PREFIX + "_draft_" + digestOf(name);
  }

  /** The name of its refresh among the background jobs. */
  static String job(String name) {
    return "listing " + name;
  }

  /** Held in home by whoever refreshes or removes it. */
  static NamedLock lock(String name) {
    return NamedLock.inDatabase(job(name));
  }

  /** Its query, which stops one row past {@code max_rows} unless it has a lower limit. */
  Tokens boundedQuery(ServerFacts facts) {
    return RowCap.apply(OwnQueries.parse(rule.query(), facts), rule.maxRows() + 1);
  }

  private static String digestOf(String text) {
    byte[] hash = Hashes.sha256().digest(text.getBytes(UTF_8));
    return HexFormat.of().formatHex(hash).substring(0, DIGEST_LENGTH);
  }
}
