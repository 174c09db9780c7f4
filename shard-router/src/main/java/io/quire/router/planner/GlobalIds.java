package io.quire.router.planner;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Write;
import io.quire.router.schema.Column;
import io.quire.router.sequence.IdRequest;
import io.quire.router.sequence.Stride;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;

/** One statement's dealings with the global ids of its table. */
record GlobalIds(Tokens tokens, ShardedTable table, Column column, Execution execution) {

  /** Runs a write with an id for each row: the given one, or else a new one. */
  <T> Future<T> with(
      List<Optional<BigInteger>> given, Function<List<BigInteger>, Future<T>> write) {
    return with(given, 0, write);
  }

  /** The same, and sets so many more aside. */
  <T> Future<T> with(
      List<Optional<BigInteger>> given, long later, Function<List<BigInteger>, Future<T>> write) {
    Stride stride = given.contains(Optional.empty()) ? stride() : Stride.ONE;
    return execution
        .catalog()
        .sequences()
        .with(
            table.rule(),
            new IdRequest(given, stride, column.greatestInteger(), later),
            execution.context(),
            ids -> write.apply(requireFit(ids)));
  }

  List<BigInteger> requireFit(List<BigInteger> ids) {
    BigInteger greatest = column.greatestInteger();
    if (ids.stream().anyMatch(id -> id.compareTo(greatest) > 0)) {
      throw TableErrors.idsExhausted(table.name(), column.name(), greatest.toString());
    }
    return ids;
  }

  /** After statements that set the id to what only MySQL can tell, moves later ids past it. */
  Future<?> passHighest(List<Write.Step> steps, List<Ok> replies, Connections connections) {
    return Steps.inTurn(
        IntStream.range(0, steps.size())
            .filter(i -> replies.get(i).affectedRows() > 0)
            .mapToObj(i -> steps.get(i).part())
            .distinct()
            .toList(),
        part ->
            connections
                .to(part.server())
                .rows(
                    new SqlBuilder(tokens)
                        .add("SELECT COALESCE(MAX(" + SqlBuilder.quoted(column.name()) + "), 0)")
                        .add(" FROM " + part.sql() + " LIMIT 1")
                        .build())
                .compose(
                    rows ->
                        with(
                            List.of(Optional.of(new BigInteger(rows.get(0).text(0)))),
                            Future::succeededFuture)));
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
