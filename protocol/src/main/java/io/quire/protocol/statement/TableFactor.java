package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import org.jspecify.annotations.Nullable;

/**
 * A table with what stands around it in a query.
 *
 * @param tableKeyword the TABLE of the query {@code TABLE t}, or null in any other place
 */
public record TableFactor(TableName table, boolean aliased, @Nullable Span tableKeyword) {
  public static TableFactor of(Tokens text, TableName table) {
    int before = table.span().from() - 1;
    return new TableFactor(
        table,
        Select.alias(text, new Cursor(text, table.span().to())) != null,
        text.is(before, "TABLE") ? Span.at(before) : null);
  }

  /** Whether the statement may ask for columns without naming them. COUNT(*) asks for none. */
  public boolean mayGiveAllColumns(Tokens text) {
    return tableKeyword != null || text.any(i -> text.is(i, "*") && !text.is(i - 1, "("));
  }
}
