package io.quire.gateway.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.txn.Characteristics;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.Arrays;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** BEGIN, COMMIT, ROLLBACK, savepoints and SET TRANSACTION. */
public final class TransactionStatements {
  public static final Set<String> VERBS = Words.of("BEGIN START COMMIT ROLLBACK SAVEPOINT RELEASE");

  private final SessionTransaction transactions;
  private final SessionState state;

  public TransactionStatements(SessionTransaction transactions, SessionState state) {
    this.transactions = transactions;
    this.state = state;
  }

  public Future<Void> run(Tokens tokens) {
    Cursor in = new Cursor(tokens, 1);
    String verb = tokens.keyword(0);
    if (verb.equals("START")) {
      in.expect("TRANSACTION");
      return start(in);
    }
    if (verb.equals("SAVEPOINT")) {
      return transactions.savepoint(lastName(in), state.settings());
    }
    if (verb.equals("RELEASE")) {
      in.expect("SAVEPOINT");
      return transactions.release(lastName(in));
    }
    in.accept("WORK");
    if (verb.equals("BEGIN")) {
      in.expectEnd();
      return transactions.begin(Characteristics.UNSET, false, state.settings());
    }
    if (verb.equals("ROLLBACK") && in.accept("TO")) {
      in.accept("SAVEPOINT");
      return transactions.rollBackTo(lastName(in));
    }
    boolean chain =
        !in.accept("AND", "NO", "CHAIN") && (in.accept("AND", "CHAIN") || state.chains());
    in.accept("NO", "RELEASE");
    in.expectEnd();
    Characteristics characteristics = transactions.characteristics(state.settings());
    Future<Void> ended = verb.equals("COMMIT") ? transactions.commit() : transactions.rollback();
    return chain
        ? ended.compose(ignored -> transactions.begin(characteristics, false, state.settings()))
        : ended;
  }

  /** What follows SET [SESSION] TRANSACTION. */
  public void characterize(Cursor in, boolean session) {
    Isolation isolation = null;
    Boolean readOnly = null;
    do {
      if (isolation == null && in.accept("ISOLATION", "LEVEL")) {
        isolation =
            Arrays.stream(Isolation.values())
                .filter(level -> in.accept(level.sql().split(" ", -1)))
                .findFirst()
                .orElseThrow(in::unexpected);
      } else {
        readOnly = accessMode(in, readOnly);
      }
    } while (in.accept(","));
    in.expectEnd();
    if (session) {
      state.adopt(new Characteristics(isolation, readOnly));
    } else {
      transactions.characterizeNext(new Characteristics(isolation, readOnly));
    }
  }

  private Future<Void> start(Cursor in) {
    boolean snapshot = false;
    Boolean readOnly = null;
    for (boolean more = !in.atEnd(); more; more = in.accept(",")) {
      if (in.accept("WITH", "CONSISTENT", "SNAPSHOT")) {
        snapshot = true;
      } else {
        readOnly = accessMode(in, readOnly);
      }
    }
    in.expectEnd();
    return transactions.begin(new Characteristics(null, readOnly), snapshot, state.settings());
  }

  private boolean accessMode(Cursor in, @Nullable Boolean earlier) {
    if (earlier != null) {
      throw in.unexpected();
    }
    if (in.accept("READ", "ONLY")) {
      return true;
    }
    in.expect("READ", "WRITE");
    state.requireWriter();
    return false;
  }

  private static String lastName(Cursor in) {
    String name = in.name();
    in.expectEnd();
    return name;
  }
}
