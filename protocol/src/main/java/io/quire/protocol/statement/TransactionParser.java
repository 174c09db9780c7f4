package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.TransactionControl.Begin;
import io.quire.protocol.statement.TransactionControl.End;
import io.quire.protocol.statement.TransactionControl.IsolationLevel;
import io.quire.protocol.statement.TransactionControl.Savepoint;
import io.quire.protocol.statement.TransactionControl.SetTransaction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Parses what follows the first word of a {@link TransactionControl}. */
record TransactionParser(Tokens text, Cursor in) {
  Begin begin() {
    boolean snapshot = false;
    Boolean readOnly = null;
    if (text.is(0, "BEGIN")) {
      in.accept("WORK");
    } else {
      in.expect("TRANSACTION");
      for (boolean more = !in.atEnd(); more; more = in.accept(",")) {
        if (in.accept("WITH", "CONSISTENT", "SNAPSHOT")) {
          snapshot = true;
        } else {
          readOnly = accessMode(readOnly);
        }
      }
    }
    in.expectEnd();
    return new Begin(text, readOnly, snapshot);
  }

  TransactionControl end(Verb verb) {
    in.accept("WORK");
    if (verb == Verb.ROLLBACK && in.accept("TO")) {
      in.accept("SAVEPOINT");
      return new Savepoint(text, verb, in.lastName());
    }
    Boolean chain = null;
    if (in.accept("AND", "NO", "CHAIN")) {
      chain = false;
    } else if (in.accept("AND", "CHAIN")) {
      chain = true;
    }
    in.accept("NO", "RELEASE");
    in.expectEnd();
    return new End(text, verb == Verb.COMMIT, chain);
  }

  Savepoint savepoint(Verb verb) {
    if (verb == Verb.RELEASE) {
      in.expect("SAVEPOINT");
    }
    return new Savepoint(text, verb, in.lastName());
  }

  /** What follows SET [SESSION] TRANSACTION. */
  SetTransaction characteristics(boolean session) {
    IsolationLevel isolation = null;
    Boolean readOnly = null;
    do {
      if (isolation == null && in.accept("ISOLATION", "LEVEL")) {
        isolation =
            Stream.of(IsolationLevel.values())
                .filter(level -> in.accept(level.name().split("_", -1)))
                .findFirst()
                .orElseThrow(in::unexpected);
      } else {
        readOnly = accessMode(readOnly);
      }
    } while (in.accept(","));
    in.expectEnd();
    return new SetTransaction(text, session, isolation, readOnly);
  }

  private boolean accessMode(@Nullable Boolean earlier) {
    if (earlier != null) {
      throw in.unexpected();
    }
    if (in.accept("READ", "ONLY")) {
      return true;
    }
    in.expect("READ", "WRITE");
    return false;
  }
}
