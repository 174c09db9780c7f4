package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** INSERT, REPLACE, UPDATE or DELETE. */
public final class WriteStatement implements Statement {
  private static final Set<String> OPTIONS =
      Words.of("LOW_PRIORITY DELAYED HIGH_PRIORITY QUICK IGNORE");

  private final Tokens text;
  private final Verb verb;
  private final Span with;
  private @Nullable Modification body;

  WriteStatement(Tokens text, Verb verb, Span with) {
    this.text = text;
    this.verb = verb;
    this.with = with;
  }

  @Override
  public Tokens text() {
    return text;
  }

  @Override
  public Verb verb() {
    return verb;
  }

  /** The WITH clause before its verb, or an empty span. */
  public Span with() {
    return with;
  }

  /** Whether it has IGNORE. This much is known of any form. */
  public boolean ignore() {
    return new Cursor(text, with.to() + 1).acceptAny(OPTIONS).contains("IGNORE");
  }

  /** Parsed on first use, which refuses a form that Quire cannot follow. */
  public Modification body() {
    Modification parsed = body;
    if (parsed == null) {
      parsed =
          verb == Verb.INSERT || verb == Verb.REPLACE
              ? Insert.parse(text)
              : Dml.parse(text, with.to());
      body = parsed;
    }
    return parsed;
  }
}
