package io.quire.router.backend;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.sql.Memo;
import io.quire.protocol.wire.PayloadWriter;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * A query that is sent again and again, perhaps with other values. Connections know it by its text.
 */
public final class StatementTemplate implements Memo.Sized {
  private static final int BYTES_OF_A_PIECE = 24;

  private final List<byte[]> pieces;
  private final byte[] marked;
  private final int hash;

  /** Takes the text around the values. If it is run prepared, markers must mean what they do. */
  public StatementTemplate(List<byte[]> pieces) {
    this.pieces = pieces;
    this.marked = filled(gap -> new byte[] {'?'});
    this.hash = Arrays.hashCode(marked);
  }

  byte[] withMarkers() {
    return marked;
  }

  @Override
  public long bytes() {
    return 2L * marked.length + (long) BYTES_OF_A_PIECE * pieces.size();
  }

  /** Its text with these values. */
  public byte[] with(Values values) {
    return filled(gap -> values.literal(gap).getBytes(US_ASCII));
  }

  /** Its text with this SQL in each gap. */
  public byte[] filled(IntFunction<byte[]> filling) {
    PayloadWriter sql = new PayloadWriter().bytes(pieces.get(0));
    for (int i = 1; i < pieces.size(); i++) {
      sql.bytes(filling.apply(i - 1)).bytes(pieces.get(i));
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
