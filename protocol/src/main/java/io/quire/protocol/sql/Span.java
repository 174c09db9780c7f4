package io.quire.protocol.sql;

/** The tokens from one index up to, and without, another. */
public record Span(int from, int to) {
  public static final Span EMPTY = new Span(0, 0);

  public static Span at(int index) {
    return new Span(index, index + 1);
  }

  public int size() {
    return to - from;
  }

  public boolean isEmpty() {
    return to <= from;
  }

  public boolean contains(Span other) {
    return from <= other.from && other.to <= to;
  }
}
