package io.quire.gateway.statement;

import io.quire.protocol.statement.TransactionControl;
import io.quire.router.txn.Characteristics;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** BEGIN, COMMIT, ROLLBACK, savepoints and SET TRANSACTION. */
public final class TransactionStatements {

  private final SessionTransaction transactions;
  private final SessionState state;

  public TransactionStatements(SessionTransaction transactions, SessionState state) {
    this.transactions = transactions;
    this.state = state;
  }

  public Future<Void> run(TransactionControl statement) {
    if (statement instanceof TransactionControl.Begin begin) {
      return transactions.begin(
          allowed(null, begin.readOnly()), begin.consistentSnapshot(), state.settings());
    }
    if (statement instanceof TransactionControl.End end) {
      return end(end);
    }
    if (statement instanceof TransactionControl.Savepoint savepoint) {
      return savepoint(savepoint);
    }
    characterize((TransactionControl.SetTransaction) statement);
    return Future.succeededFuture();
  }

  private Future<Void> end(TransactionControl.End end) {
    boolean chain = Objects.requireNonNullElse(end.chain(), state.chains());
    Characteristics characteristics = transactions.characteristics(state.settings());
    Future<Void> ended = end.commits() ? transactions.commit() : transactions.rollback();
    return chain
        ? ended.compose(ignored -> transactions.begin(characteristics, false, state.settings()))
        : ended;
  }

  private Future<Void> savepoint(TransactionControl.Savepoint savepoint) {
    return switch (savepoint.verb()) {
      case ROLLBACK -> transactions.rollBackTo(savepoint.name());
      case RELEASE -> transactions.release(savepoint.name());
      default -> transactions.savepoint(savepoint.name(), state.settings());
    };
  }

  private void characterize(TransactionControl.SetTransaction set) {
    Characteristics wanted =
        allowed(
            set.isolation() == null ? null : Isolation.valueOf(set.isolation().name()),
            set.readOnly());
    if (set.session()) {
      state.adopt(wanted);
    } else {
      transactions.characterizeNext(wanted);
    }
  }

  private Characteristics allowed(@Nullable Isolation isolation, @Nullable Boolean readOnly) {
    if (Boolean.FALSE.equals(readOnly)) {
      state.requireWriter();
    }
    return new Characteristics(isolation, readOnly);
  }
}
