package io.quire.it.rig;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.ErrorPacket;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.TextRow;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Function;

/** Reads replies as lines of text that hold all that a driver acts on, one for each packet. */
public record Replies(Wire wire) {
  /**
   * Leaves out the flags that only describe a server's way of working, such as the use of indexes.
   */
  private static final int MEANINGFUL_STATUS =
      Ok.IN_TRANSACTION
          | Ok.AUTOCOMMIT
          | Ok.MORE_RESULTS
          | Ok.CURSOR_EXISTS
          | Ok.LAST_ROW_SENT
          | Ok.NO_BACKSLASH_ESCAPES
          | Ok.IN_READ_ONLY_TRANSACTION;

  /** The reply to a prepare: the definitions of parameters and columns, or an error and no id. */
  public record Prepared(int id, List<String> lines) {}

  /** Every result of one command. */
  public List<String> results() throws IOException {
    List<String> lines = new ArrayList<>();
    byte[] last;
    do {
      last = wire.read();
      if (last[0] != Ok.HEADER && !ErrorPacket.matches(last)) {
        define(new PayloadReader(last).lengthEncoded(), lines);
        last = readRows(lines, Replies::row);
      }
      lines.add(ending(last));
    } while (!ErrorPacket.matches(last) && (outcome(last).status() & Ok.MORE_RESULTS) != 0);
    return lines;
  }

  /** The reply to an execution that asks for a cursor. */
  List<String> cursor() throws IOException {
    byte[] first = wire.read();
    if (first[0] == Ok.HEADER || ErrorPacket.matches(first)) {
      return List.of(ending(first));
    }
    return fields();
  }

  /** Column definitions up to their end. */
  public List<String> fields() throws IOException {
    List<String> lines = new ArrayList<>();
    byte[] last = readRows(lines, Replies::column);
    lines.add(ending(last));
    return lines;
  }

  List<String> rows() throws IOException {
    List<String> lines = new ArrayList<>();
    byte[] last = readRows(lines, Replies::row);
    lines.add(ending(last));
    return lines;
  }

  Prepared prepared() throws IOException {
    byte[] first = wire.read();
    if (ErrorPacket.matches(first)) {
      return new Prepared(0, List.of(ending(first)));
    }
    PayloadReader in = new PayloadReader(first).skip(1);
    int id = in.fixed(4);
    int columns = in.fixed(2);
    List<String> lines = new ArrayList<>();
    define(in.fixed(2), lines);
    define(columns, lines);
    return new Prepared(id, lines);
  }

  /** An ERR, OK or EOF packet. Errors are told apart by number alone. */
  public static String ending(byte[] packet) {
    if (ErrorPacket.matches(packet)) {
      return "error " + ErrorPacket.parse(packet).code();
    }
    Ok ok = outcome(packet);
    return "%s rows=%d id=%d status=%x warnings=%d %s"
        .formatted(
            packet[0] == Ok.HEADER ? "ok" : isEof(packet) ? "eof" : "end",
            ok.affectedRows(),
            ok.insertId(),
            ok.status() & MEANINGFUL_STATUS,
            ok.warnings(),
            ok.info());
  }

  private static Ok outcome(byte[] packet) {
    if (!isEof(packet)) {
      return Ok.parse(packet);
    }
    PayloadReader in = new PayloadReader(packet).skip(1);
    int warnings = in.fixed(2);
    return new Ok(0, 0, in.fixed(2), warnings, "");
  }

  private static boolean isEof(byte[] packet) {
    return packet.length == 5;
  }

  private void define(long count, List<String> lines) throws IOException {
    for (long i = 0; i < count; i++) {
      lines.add(column(wire.read()));
    }
    if (count > 0 && !wire.asks(Capability.DEPRECATE_EOF)) {
      assertThat(ending(wire.read())).startsWith("eof");
    }
  }

  private byte[] readRows(List<String> lines, Function<byte[], String> asLine) throws IOException {
    byte[] packet = wire.read();
    for (; !Ok.endsRows(packet) && !ErrorPacket.matches(packet); packet = wire.read()) {
      lines.add(asLine.apply(packet));
    }
    return packet;
  }

  private static String column(byte[] definition) {
    TextRow names =
        new TextRow(
            Arrays.copyOf(definition, new PayloadReader(definition).skipValues(6).position()));
    ColumnType type = ColumnType.of(definition);
    return "column %s.%s.%s type=%d%s%s"
        .formatted(
            names.text(1),
            names.text(3),
            names.text(4),
            type.code(),
            type.unsigned() ? " unsigned" : "",
            type.bytes() ? " bytes" : "");
  }

  private static String row(byte[] packet) {
    StringBuilder line = new StringBuilder("row ");
    for (byte each : packet) {
      line.append(
          each >= ' ' && each != '\\'
              ? String.valueOf((char) each)
              : "\\" + HexFormat.of().toHexDigits(each));
    }
    return line.toString();
  }
}
