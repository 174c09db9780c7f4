package io.quire.protocol.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** Splices SQL from the gateway's own words, quoted names and spans of a client's statement. */
public final class SqlBuilder {
  private final ByteArrayOutputStream out = new ByteArrayOutputStream(256);
  private final Tokens tokens;
  private final List<Copy> copies = new ArrayList<>();
  private Map<Span, String> everywhere = Map.of();

  /** Bytes of the client's text, where they stand in the result, and what to replace in them. */
  private record Copy(int from, int to, int at, Map<Span, String> replacements) {}

  /** A statement as the text before, between and after some spans of the client's. */
  public record Gapped(List<byte[]> pieces, List<Span> gaps) {}

  public SqlBuilder(Tokens tokens) {
    this.tokens = tokens;
  }

  /** A name in backticks, which mean the same in every SQL mode. */
  public static String quoted(String name) {
    return "`" + name.replace("`", "``") + "`";
  }

  /** A string literal that means the same in every SQL mode and character set. */
  public static String literal(String text) {
    return "_utf8mb4 X'" + HexFormat.of().formatHex(text.getBytes(UTF_8)) + "'";
  }

  /** Adds the gateway's own SQL. Whatever of a user's it holds must be quoted already. */
  public SqlBuilder add(String sql) {
    out.writeBytes(sql.getBytes(tokens.dialect().charset()));
    return this;
  }

  public SqlBuilder add(Fragment sql) {
    return add(sql.toBytes());
  }

  public SqlBuilder add(byte[] sql) {
    out.writeBytes(sql);
    return this;
  }

  /** Adds the client's text from a span's first token to its last, with the comments between. */
  public SqlBuilder add(Span span) {
    return span.isEmpty() ? this : copy(tokens.start(span.from()), tokens.end(span.to() - 1));
  }

  public SqlBuilder add(Expression expression) {
    return add(expression.span());
  }

  /** Adds the client's text with some spans replaced. They must not overlap. */
  public SqlBuilder add(Span span, Map<Span, String> replacements) {
    int copied = tokens.start(span.from());
    for (Span each : inOrder(replacements.keySet())) {
      if (each.from() >= span.from() && each.to() <= span.to()) {
        // An empty span inserts after the token before it, clear of any comment that follows.
        int end = tokens.end(each.to() - 1);
        copy(copied, each.isEmpty() ? end : tokens.start(each.from()));
        add(requireNonNull(replacements.get(each)));
        copied = end;
      }
    }
    return span.isEmpty() ? this : copy(copied, tokens.end(span.to() - 1));
  }

  /** Adds everything before a token, so that a hint just before it is kept. */
  public SqlBuilder addAllBefore(int index) {
    return copy(0, tokens.start(index));
  }

  /** Adds the text between two tokens, without them. Either may lie outside the statement. */
  public SqlBuilder addBetween(int before, int after) {
    return copy(before < 0 ? 0 : tokens.end(before), tokens.start(after));
  }

  /**
   * Replaces some spans in the client's text from here to the next call. The first call also covers
   * the text before it.
   */
  public SqlBuilder replacing(Map<Span, String> replacements) {
    if (everywhere.isEmpty()) {
      copies.replaceAll(each -> new Copy(each.from, each.to, each.at, replacements));
    }
    everywhere = replacements;
    return this;
  }

  public Fragment fragment() {
    return new Fragment(new String(build(), ISO_8859_1));
  }

  public byte[] build() {
    return everywhere.isEmpty() ? out.toByteArray() : buildAround(List.of()).pieces().get(0);
  }

  /** Leaves a gap wherever one of these spans has been added, or a span around it. */
  public Gapped buildAround(List<Span> leftOut) {
    byte[] written = out.toByteArray();
    ByteArrayOutputStream piece = new ByteArrayOutputStream(written.length);
    Gapped result = new Gapped(new ArrayList<>(), new ArrayList<>());
    int done = 0;
    for (Copy copy : copies) {
      List<Span> spans = new ArrayList<>(copy.replacements.keySet());
      spans.addAll(leftOut);
      for (Span each : inOrder(spans)) {
        int end = tokens.end(each.to() - 1);
        int start = each.isEmpty() ? end : tokens.start(each.from());
        if (start >= copy.from && end <= copy.to && end > copy.from) {
          piece.write(written, done, copy.at + start - copy.from - done);
          done = copy.at + end - copy.from;
          String replacement = copy.replacements.get(each);
          if (replacement != null) {
            piece.writeBytes(replacement.getBytes(tokens.dialect().charset()));
          } else {
            result.pieces.add(piece.toByteArray());
            result.gaps.add(each);
            piece.reset();
          }
        }
      }
    }
    piece.write(written, done, written.length - done);
    result.pieces.add(piece.toByteArray());
    return result;
  }

  private static List<Span> inOrder(Collection<Span> given) {
    List<Span> spans = new ArrayList<>(given);
    spans.sort(Comparator.comparingInt(Span::from).thenComparingInt(Span::to));
    return spans;
  }

  private SqlBuilder copy(int from, int to) {
    copies.add(new Copy(from, to, out.size(), everywhere));
    out.write(tokens.sql(), from, to - from);
    return this;
  }
}
