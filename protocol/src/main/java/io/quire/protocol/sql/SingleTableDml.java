package io.quire.protocol.sql;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An UPDATE or DELETE of one table.
 *
 * @param assignments empty for DELETE
 * @param limit null when it has no LIMIT
 */
public record SingleTableDml(
    Tokens tokens,
    TableName table,
    @Nullable String alias,
    List<Assignment> assignments,
    Span where,
    @Nullable Long limit) {

  private static final Set<String> OPTIONS = Words.of("LOW_PRIORITY QUICK IGNORE");

  public static SingleTableDml parse(Tokens tokens) {
    Cursor in = new Cursor(tokens, 1);
    boolean update = tokens.is(0, "UPDATE");
    in.acceptAny(OPTIONS);
    if (!update) {
      in.expect("FROM");
    }
    TableName table = in.tableName();
    String alias = Select.alias(tokens, in);
    List<Assignment> assignments = List.of();
    if (update) {
      Select.hints(in);
      in.expect("SET");
      assignments = Assignment.parseAll(tokens, in.until(Words.CLAUSES));
    }
    Span where = in.accept("WHERE") ? in.until(Words.CLAUSES) : Span.EMPTY;
    if (in.accept("ORDER", "BY")) {
      in.until(Words.CLAUSES);
    }
    Long limit = in.accept("LIMIT") ? in.rowCount() : null;
    in.expectEnd();
    return new SingleTableDml(tokens, table, alias, assignments, where, limit);
  }
}
