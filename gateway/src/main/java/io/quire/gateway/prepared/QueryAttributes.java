package io.quire.gateway.prepared;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.PayloadReader;
import java.util.Locale;

/** The named values that a client may send with a statement. Servers are not given them. */
public final class QueryAttributes {
  private static final String READER = "mysql_query_attribute_string";

  private QueryAttributes() {}

  /** Steps over the attributes at the start of a COM_QUERY, and gives its statement. */
  public static byte[] statementAfter(PayloadReader in) {
    long count = in.lengthEncoded();
    in.lengthEncoded();
    if (count == 0) {
      return in.rest();
    }
    new Bindings().read(in, count, true);
    return requireUnread(in.rest());
  }

  /** Refuses a statement that would find its attributes missing. */
  static byte[] requireUnread(byte[] sql) {
    if (new String(sql, ISO_8859_1).toLowerCase(Locale.ROOT).contains(READER)) {
      throw Errors.unsupported("reading query attributes with " + READER);
    }
    return sql;
  }
}
