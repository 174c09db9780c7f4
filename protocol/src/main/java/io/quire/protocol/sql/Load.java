package io.quire.protocol.sql;

import io.quire.protocol.error.Errors;
import java.util.Set;

/**
 * A LOAD DATA LOCAL statement.
 *
 * @param format from after the table's name up to the column list
 * @param columns what stands between the brackets of the column list
 * @param set the SET clause with its keyword
 */
public record Load(
    Tokens tokens, boolean replaces, TableName table, Span format, Span columns, Expression set) {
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
    int from = in.at();
    while (!in.atEnd() && !in.sees("(") && !in.sees("SET")) {
      if (!in.accept("CHARACTER", "SET") && !in.accept("CHAR", "SET")) {
        in.skipTo(in.at() + 1);
      }
    }
    Span format = new Span(from, in.at());
    Span columns = in.sees("(") ? in.bracketed() : Span.EMPTY;
    return new Load(
        tokens,
        tokens.is(file.to() - 1, "REPLACE"),
        table,
        format,
        columns,
        new Expression(tokens, in.rest()));
  }
}
