package io.quire.router.backend;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.router.sql.QueryShape;
import java.util.Arrays;
import java.util.Collections;
import org.jspecify.annotations.Nullable;

/**
 * A query that is sent again and again, perhaps with other integers. Connections know it by its
 * text.
 */
public final class Reusable {
  private static final byte[] MARKER = {'?'};

  private final @Nullable QueryShape shape;
  private final byte[] marked;
  private final int hash;

  /** A marker must mean the same as an integer in each of its slots. */
  public Reusable(QueryShape shape) {
    this(shape, shape.filledWith(Collections.nCopies(shape.slots(), MARKER)));
  }

  /** One without slots. */
  Reusable(byte[] sql) {
    this(null, sql);
  }

  private Reusable(@Nullable QueryShape shape, byte[] marked) {
    this.shape = shape;
    this.marked = marked;
    this.hash = Arrays.hashCode(marked);
  }

  byte[] withMarkers() {
    return marked;
  }

  byte[] with(long[] values) {
    return shape == null
        ? marked
        : shape.filledWith(
            Arrays.stream(values)
                .mapToObj(value -> Long.toString(value).getBytes(US_ASCII))
                .toList());
  }

  @Override
  public boolean equals(@Nullable Object given) {
    return given instanceof Reusable other && Arrays.equals(marked, other.marked);
  }

  @Override
  public int hashCode() {
    return hash;
  }
}
