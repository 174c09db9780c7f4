package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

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

  /** What it has before a part of it. */
  public Span before(Span part) {
    return new Span(from, part.from);
  }

  /** What it has after a part of it. */
  public Span after(Span part) {
    return new Span(part.to, to);
  }

  /** From its start to the end of a later one. */
  public Span through(Span last) {
    return new Span(from, last.to);
  }

  /** What is left of it around those of some parts that it contains, which must not overlap. */
  public List<Span> without(Collection<Span> parts) {
    List<Span> left = new ArrayList<>();
    Span rest = this;
    for (Span part :
        parts.stream()
            .filter(this::contains)
            .sorted(Comparator.comparingInt(Span::from))
            .toList()) {
      left.add(rest.before(part));
      rest = rest.after(part);
    }
    left.add(rest);
    return left;
  }

  /** The empty span just after it, where text can be inserted. */
  public Span end() {
    return new Span(to, to);
  }
}
