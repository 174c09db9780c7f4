package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * CHECK TABLE or CHECKSUM TABLE.
 *
 * @param options what follows the tables
 */
public record CheckTables(Tokens text, Verb verb, List<TableName> tables, Span options)
    implements Statement {
  private static final Set<String> OPTIONS =
      Words.of("FOR UPGRADE QUICK FAST MEDIUM EXTENDED CHANGED");

  public boolean quick() {
    return text.is(options.from(), "QUICK");
  }

  static CheckTables parse(Tokens text, Verb verb, Cursor in) {
    // The checks that need no grammar find a statement's tables only after this word.
    in.expect("TABLE");
    List<TableName> tables = new ArrayList<>();
    do {
      tables.add(in.tableName());
    } while (in.accept(","));
    int options = in.at();
    in.acceptAny(OPTIONS);
    in.expectEnd();
    return new CheckTables(text, verb, List.copyOf(tables), new Span(options, in.at()));
  }
}
