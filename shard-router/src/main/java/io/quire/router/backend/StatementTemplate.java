package io.quire.router.backend;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.wire.PayloadWriter;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * A query that is sent again and again, perhaps with other values. Connections know it by its text.
 */
public final class StatementTemplate {
  private final List<byte[]> pieces;
  private final byte[] marked;
  private final int hash;

  /** Takes the text around the values. A marker must mean the same as a literal in each gap. */
  public StatementTemplate(List<byte[]> pieces) {
    this.pieces = pieces;
    this.marked = filled(gap -> "?");
    this.hash = Arrays.hashCode(marked);
  }

  byte[] withMarkers() {
    return marked;
  }

  /** Its text with these values. */
  public byte[] with(Values values) {
    return filled(values::literal);
  }

  private byte[] filled(IntFunction<String> filling) {
    PayloadWriter sql = new PayloadWriter().bytes(pieces.get(0));
    for (int i = 1; i < pieces.size(); i++) {
      sql.bytes(filling.apply(i - 1).getBytes(US_ASCII)).bytes(pieces.get(i));
    }
    return sql.build();
  }

  @Override
  public boolean equals(@Nullable Object given) {
    return given instanceof StatementTemplate other && Arrays.equals(marked, other.marked);
  }

  @Override
  public int hashCode() {
    return hash;
  }
}
