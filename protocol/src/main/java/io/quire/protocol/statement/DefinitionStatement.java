package io.quire.protocol.statement;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.sql.ddl.DdlParser;
import java.util.Map;

/** CREATE, ALTER, DROP, TRUNCATE, RENAME, ANALYZE or OPTIMIZE, of any object. */
public record DefinitionStatement(Tokens text, Verb verb, Ddl ddl) implements Statement {
  /** The same statement without its DEFINER clause. */
  public DefinitionStatement withoutDefiner() {
    if (ddl.definer().isEmpty()) {
      return this;
    }
    Tokens rest = Substitution.apply(text, Map.of(ddl.definer(), " "));
    return new DefinitionStatement(rest, verb, DdlParser.parse(rest));
  }

  /** The error for a part that is refused, which quotes its first words. */
  public SqlError unsupported(Span part) {
    return new Cursor(text, part.from()).unexpected();
  }
}
