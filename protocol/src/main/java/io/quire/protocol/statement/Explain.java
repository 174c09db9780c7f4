package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * EXPLAIN, DESCRIBE or DESC of a statement.
 *
 * @param format in capitals, or null if none is asked for
 * @param elsewhere whether it has FOR CONNECTION, FOR SCHEMA or FOR DATABASE
 * @param explained what follows these options
 */
public record Explain(
    Tokens text, boolean analyze, @Nullable String format, boolean elsewhere, Span explained)
    implements Statement {

  private static final Set<String> EXPLAINABLE =
      Words.of("SELECT WITH TABLE VALUES INSERT REPLACE UPDATE DELETE");
  private static final Set<String> ELSEWHERE = Words.of("CONNECTION SCHEMA DATABASE");

  /** Tells it from a {@link Describe}, which starts with the same words. */
  static boolean explainsStatement(Tokens text) {
    return isElsewhere(text) || text.any(i -> EXPLAINABLE.contains(text.keyword(i)));
  }

  private static boolean isElsewhere(Tokens text) {
    return text.any(i -> text.is(i, "FOR") && ELSEWHERE.contains(text.keyword(i + 1)));
  }

  static Explain parse(Tokens text, Cursor in) {
    boolean analyze = in.accept("ANALYZE");
    String format = null;
    if (text.kind(in.at() + 2) == TokenKind.WORD && in.accept("FORMAT", "=")) {
      format = in.name().toUpperCase(Locale.ROOT);
    }
    return new Explain(text, analyze, format, isElsewhere(text), in.rest());
  }

  /** The explained statement as one of its own, with its own text. Each call parses it. */
  public Statement subject() {
    return Statement.parse(new SqlBuilder(text).add(explained).build(), text.dialect());
  }

  /** The same options before another statement. */
  public Explain of(Statement other) {
    byte[] sql =
        new SqlBuilder(text)
            .addAllBefore(explained.from())
            .add(" ")
            .add(other.text().sql())
            .build();
    return (Explain) Statement.parse(sql, text.dialect());
  }

  @Override
  public Verb verb() {
    return Verb.EXPLAIN;
  }
}
