package io.quire.protocol.parameter;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A statement's text, cut at its markers. */
public final class Template {
  private static final int BYTES_PER_MARKER = 100;

  private final Dialect dialect;
  private List<Marker> markers;
  private final List<byte[]> pieces = new ArrayList<>();
  private final int length;

  /** Takes the definitions that MySQL gave for the parameters. */
  public Template(Tokens written, List<byte[]> parameters) {
    Map<Span, String> unchanged = new HashMap<>();
    markersIn(written).forEach(marker -> unchanged.put(marker, "?"));
    if (unchanged.size() != parameters.size()) {
      throw Errors.unsupported("a question mark in this place");
    }
    // This gives an alias to each column that would otherwise be labelled with a value.
    Tokens tokens = Substitution.apply(written, unchanged);
    this.dialect = tokens.dialect();
    this.markers = Marker.in(tokens, parameters);
    this.length = tokens.sql().length;
    int before = -1;
    for (Marker marker : markers) {
      pieces.add(new SqlBuilder(tokens).addBetween(before, marker.token()).build());
      before = marker.token();
    }
    pieces.add(new SqlBuilder(tokens).addBetween(before, tokens.size()).build());
  }

  /** Where a statement has a question mark. */
  public static List<Span> markersIn(Tokens text) {
    return IntStream.range(0, text.size()).filter(i -> text.is(i, "?")).mapToObj(Span::at).toList();
  }

  public int parameters() {
    return markers.size();
  }

  /** The statement with its markers. */
  public byte[] text() {
    ByteArrayOutputStream out = new ByteArrayOutputStream(length);
    out.writeBytes(pieces.get(0));
    for (byte[] piece : pieces.subList(1, pieces.size())) {
      out.write('?');
      out.writeBytes(piece);
    }
    return out.toByteArray();
  }

  /** The same, for a session that now reads SQL in this dialect. */
  public byte[] textIn(Dialect now) {
    pieces.forEach(piece -> dialect.requireReadAlike(piece, now));
    return text();
  }

  /** Takes the definitions that MySQL gives for the parameters after a schema change. */
  public void declare(List<byte[]> parameters) {
    List<Marker> declared = new ArrayList<>();
    for (Marker old : markers) {
      declared.add(Marker.of(old.token(), old.place(), parameters.get(declared.size())));
    }
    markers = declared;
  }

  /** About how much memory it takes. */
  public long weight() {
    return length + (long) BYTES_PER_MARKER * markers.size();
  }

  /** The statement with these values, for a session that now reads SQL in this dialect. */
  public byte[] fill(List<ParameterValue> values, Dialect now) {
    if (!dialect.equals(now)) {
      pieces.forEach(piece -> dialect.requireReadAlike(piece, now));
    }
    long room = length;
    for (ParameterValue value : values) {
      room += value.bytes().length + 16L;
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream((int) Math.min(room, 1 << 30));
    Literals literals = new Literals(now, out);
    for (int i = 0; i < markers.size(); i++) {
      out.writeBytes(pieces.get(i));
      out.write(' ');
      literals.write(values.get(i), markers.get(i));
      out.write(' ');
    }
    out.writeBytes(pieces.get(markers.size()));
    return out.toByteArray();
  }
}
