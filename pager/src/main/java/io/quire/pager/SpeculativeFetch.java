package io.quire.pager;

import io.quire.counter.query.RankIndex.Rank;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Takes a page that was asked for where it was expected, right behind the read of the rank index.
 * Each server answers in order and a merge hears from every table first, so by the first row the
 * rank is known, unless it needs more rounds. Only if it is the expected one do the rows go on.
 */
final class SpeculativeFetch implements RowSink {
  private enum State {
    UNDECIDED,
    RIGHT,
    WRONG
  }

  private final Rank.Found expected;
  private final Future<Rank> rank;
  private final RowSink sink;
  private List<byte[]> definitions = List.of();
  private State state = State.UNDECIDED;

  SpeculativeFetch(Rank.Found expected, Future<Rank> rank, RowSink sink) {
    this.expected = expected;
    this.rank = rank;
    this.sink = sink;
  }

  /**
   * Empty if the sink has been given nothing. A failure stands even if the guess was wrong, since
   * it may have ended the server's transaction, as a deadlock does.
   */
  Future<Optional<Ok>> run(Function<RowSink, Future<Ok>> fetch) {
    Future<Ok> fetched = Steps.attempt(() -> fetch.apply(this));
    return Future.join(rank, fetched)
        .transform(
            ignored ->
                wasRight() || fetched.failed()
                    ? fetched.map(Optional::of)
                    : Future.succeededFuture(Optional.empty()));
  }

  private boolean wasRight() {
    return state == State.RIGHT;
  }

  @Override
  public void columns(List<byte[]> given) {
    definitions = given;
  }

  @Override
  public void row(byte[] row) {
    if (state == State.UNDECIDED) {
      state = isConfirmed() ? State.RIGHT : State.WRONG;
      if (wasRight()) {
        sink.columns(definitions);
      }
    }
    if (wasRight()) {
      sink.row(row);
    }
  }

  private boolean isConfirmed() {
    return rank.succeeded() && expected.equals(rank.result());
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return wasRight() ? sink.congestion() : null;
  }
}
