package io.quire.pager.listing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Hashes;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.config.ListingRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.OwnNames;
import java.util.HexFormat;
import java.util.Set;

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

  /** The purpose for which {@link AdminConnection#tryLock} takes its lock. */
  static String lock(String name) {
    return "listing " + name;
  }

  String lockSql() {
    return AdminConnection.lockName(lock(name()));
  }

  /** Its query, which stops one row past {@code max_rows} unless it has a lower limit. */
  Tokens boundedQuery(ServerFacts facts) {
    Tokens query = OwnQueries.parse(rule.query(), facts);
    // Before 8.0.31, a limit outside brackets replaces one inside.
    Span body = insideBrackets(query, new Span(0, query.size()));
    int at = query.find(body, Set.of("LIMIT"));
    Limit written = Limit.NONE;
    if (at < body.to()) {
      Cursor in = new Cursor(query, at + 1);
      written = Limit.parse(in);
      if (in.at() != body.to()) {
        throw in.unexpected();
      }
    }
    Limit limit = new Limit(written.offset(), Math.min(written.count(), rule.maxRows() + 1));
    return Lexer.lex(
        new SqlBuilder(query)
            .add(new Span(0, at))
            .add(limit.sql())
            .add(")".repeat(query.size() - body.to()))
            .build(),
        query.dialect());
  }

  /** Steps into the brackets around a whole query, which may follow a WITH clause. */
  private static Span insideBrackets(Tokens query, Span span) {
    int last = span.from();
    while (query.after(last) < span.to()) {
      last = query.after(last);
    }
    boolean whole =
        last == span.from() || (query.is(span.from(), "WITH") && query.is(last - 1, ")"));
    return whole && query.is(last, "(") ? insideBrackets(query, query.inside(last)) : span;
  }

  private static String digestOf(String text) {
    byte[] hash = Hashes.sha256().digest(text.getBytes(UTF_8));
    return HexFormat.of().formatHex(hash).substring(0, DIGEST_LENGTH);
  }
}
