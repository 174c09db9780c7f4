package io.quire.protocol.wire;

import io.vertx.core.Future;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Changes a result's column definitions, and passes its text rows on as they are. */
public record MappedColumns(UnaryOperator<List<byte[]>> mapping, RowSink sink) implements RowSink {
  /**
   * Merges each column with its counterpart, unless their numbers differ.
   *
   * @param merge takes the described column first
   */
  public static RowSink merging(
      List<byte[]> described, BinaryOperator<byte[]> merge, RowSink sink) {
    return new MappedColumns(
        given ->
            given.size() != described.size()
                ? given
                : IntStream.range(0, given.size())
                    .mapToObj(i -> merge.apply(described.get(i), given.get(i)))
                    .toList(),
        sink);
  }

  @Override
  public void columns(List<byte[]> definitions) {
    sink.columns(mapping.apply(definitions));
  }

  @Override
  public void row(byte[] row) {
    sink.row(row);
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return sink.congestion();
  }
}
