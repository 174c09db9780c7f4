package io.quire.protocol.sql;

import io.quire.protocol.error.Errors;
import java.util.Set;

/**
 * A LOAD DATA LOCAL statement.
 *
 * @param format from after the table's name up to the column list
 * @param columns the column list with its brackets, or an empty span where it would stand
 */
public record Load(Tokens tokens, boolean replaces, TableName table, Span format, Span columns) {
  public static Load parse(Tokens tokens) {
    Cursor in = new Cursor(tokens, 1);
    in.expect("DATA");
    in.acceptAny(Set.of("LOW_PRIORITY", "CONCURRENT"));
    if (!in.accept("LOCAL", "INFILE")) {
      throw Errors.unsupported("reading the server's files", "Use LOAD DATA LOCAL INFILE.");
    }
    Span file = in.until(Set.of("INTO"));
    in.expect("INTO", "TABLE");
    TableName table = in.tableName();
    if (in.sees("PARTITION")) {
      throw in.unexpected();
    }
    int end = in.at();
    while (end < tokens.size()
        && !tokens.is(end, "(")
        && !(tokens.is(end, "SET")
            && !tokens.is(end - 1, "CHARACTER")
            && !tokens.is(end - 1, "CHAR"))) {
      end++;
    }
    return new Load(
        tokens,
        tokens.is(file.to() - 1, "REPLACE"),
        table,
        new Span(in.at(), end),
        new Span(end, tokens.is(end, "(") ? tokens.after(end) : end));
  }
}
