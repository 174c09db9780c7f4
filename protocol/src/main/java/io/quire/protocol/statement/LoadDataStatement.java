package io.quire.protocol.statement;

import io.quire.protocol.sql.Load;
import io.quire.protocol.sql.Tokens;
import org.jspecify.annotations.Nullable;

/** Any statement that starts with LOAD. */
public final class LoadDataStatement implements Statement {
  private final Tokens text;
  private @Nullable Load body;

  LoadDataStatement(Tokens text) {
    this.text = text;
  }

  @Override
  public Tokens text() {
    return text;
  }

  @Override
  public Verb verb() {
    return Verb.LOAD;
  }

  /** Parsed on first use, which refuses all but LOAD DATA LOCAL. */
  public Load body() {
    Load parsed = body;
    if (parsed == null) {
      parsed = Load.parse(text);
      body = parsed;
    }
    return parsed;
  }
}
