package io.quire.router.write;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.sequence.IdRequest;
import io.quire.router.sequence.Sequences;
import io.quire.router.sequence.Stride;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** One statement's dealings with the global ids of its table. */
public record GlobalIds(ShardedTable table, Execution execution) {
  public Column column() {
    return requireNonNull(table.globalId());
  }

  /**
   * Runs a write with an id for each row: the given one, or else a new one.
   *
   * @param later how many more to set aside
   */
  public <T> Future<T> with(
      List<Optional<BigInteger>> given, long later, Function<List<BigInteger>, Future<T>> write) {
    Stride stride = given.contains(Optional.empty()) ? stride() : Stride.ONE;
    return execution
        .catalog()
        .sequences()
        .with(
            new Sequences.Caller(
                table.rule(), column().name(), execution.transactions(), execution.context()),
            new IdRequest(given, stride, column().greatestInteger(), later),
            ids -> write.apply(requireFit(ids)));
  }

  /** See {@link Sequences#confirm}. */
  Future<?> confirm() {
    return execution
        .catalog()
        .sequences()
        .confirm(table.rule(), execution.transactions(), execution.context());
  }

  List<BigInteger> requireFit(List<BigInteger> ids) {
    BigInteger greatest = column().greatestInteger();
    if (ids.stream().anyMatch(id -> id.compareTo(greatest) > 0)) {
      throw TableErrors.idsExhausted(table.name(), column().name(), greatest.toString());
    }
    return ids;
  }

  Stride stride() {
    Stride usual = execution.catalog().sequences().defaultStride();
    Stride stride =
        new Stride(
            variable("auto_increment_increment", usual.increment()),
            variable("auto_increment_offset", usual.offset()));
    if (stride.offset() > stride.increment()) {
      throw Errors.unsupported(
          "generating ids with an auto_increment_offset above auto_increment_increment");
    }
    return stride;
  }

  private int variable(String name, int usual) {
    String value = execution.settings().variables().get(name);
    return value == null ? usual : Integer.parseInt(value);
  }
}
