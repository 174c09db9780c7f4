package io.quire.protocol.sql;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A column as a statement names it. */
public record ColumnName(@Nullable String table, String name) {
  /** Bare words that are values, whatever columns a table has. */
  private static final Set<String> VALUES =
      Set.of(
          "NULL",
          "TRUE",
          "FALSE",
          "DEFAULT",
          "CURRENT_DATE",
          "CURRENT_TIME",
          "CURRENT_TIMESTAMP",
          "CURRENT_USER",
          "LOCALTIME",
          "LOCALTIMESTAMP",
          "UTC_DATE",
          "UTC_TIME",
          "UTC_TIMESTAMP");

  /** Whether it can be a column of the table that goes by this name. */
  public boolean belongsTo(String alias) {
    return table == null || table.equals(alias);
  }

  /** The column, if the span is one and nothing else. */
  static @Nullable ColumnName parse(Tokens tokens, Span span) {
    int from = span.from();
    if (tokens.is(from, "(") && tokens.after(from) == span.to()) {
      return parse(tokens, tokens.inside(from));
    }
    if (span.size() == 1 && tokens.isName(from) && !VALUES.contains(tokens.keyword(from))) {
      return new ColumnName(null, tokens.name(from));
    }
    if (span.size() == 3
        && tokens.isName(from)
        && tokens.is(from + 1, ".")
        && tokens.isName(from + 2)) {
      return new ColumnName(tokens.name(from), tokens.name(from + 2));
    }
    return null;
  }
}
