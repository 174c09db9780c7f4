package io.quire.protocol.statement;

import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import java.util.ArrayList;
import java.util.List;

/**
 * A column, or a star, that is named with its table and its database.
 *
 * @param prefix the database and its dot
 */
public record QualifiedColumn(String database, String table, Span prefix) {
  public static List<QualifiedColumn> in(Tokens text) {
    List<QualifiedColumn> found = new ArrayList<>();
    for (int i = 0; i < text.size(); i++) {
      if (text.isName(i) && text.is(i + 1, ".") && text.is(i + 3, ".")) {
        found.add(new QualifiedColumn(text.name(i), text.name(i + 2), new Span(i, i + 2)));
      }
    }
    return found;
  }
}
