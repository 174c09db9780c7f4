package io.quire.router.backend;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.router.sql.QueryShape;
import java.util.Arrays;
import java.util.Collections;

/** A query that is sent again and again with other integers. Connections know it by identity. */
public final class Reusable {
  private static final byte[] MARKER = {'?'};

  private final QueryShape shape;

  /** A marker must mean the same as an integer in each of its slots. */
  public Reusable(QueryShape shape) {
    this.shape = shape;
  }

  byte[] withMarkers() {
    return shape.filledWith(Collections.nCopies(shape.slots(), MARKER));
  }

  byte[] with(long[] values) {
    return shape.filledWith(
        Arrays.stream(values).mapToObj(value -> Long.toString(value).getBytes(US_ASCII)).toList());
  }
}
