package io.quire.gateway.prepared;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.parameter.ParameterValue;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.PayloadWriter;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a client has said of one statement's parameters: their types, and any long data. */
final class Bindings {
  /** As many parameters as a statement can have, and as many attributes again. */
  private static final int MOST_VALUES = 1 << 17;

  private final Map<Integer, ByteArrayOutputStream> longData = new HashMap<>();
  private int[] types = {};
  private long longDataBytes;
  private @Nullable SqlError refusal;

  long longDataBytes() {
    return longDataBytes;
  }

  void append(int parameter, byte[] part) {
    if (refusal == null) {
      longData.computeIfAbsent(parameter, ignored -> new ByteArrayOutputStream()).writeBytes(part);
      longDataBytes += part.length;
    }
  }

  /** Long data has no reply, so its error waits for the execution. */
  void refuse(SqlError error) {
    clear();
    refusal = error;
  }

  /** Forgets long data. The types stay, since a later execution may leave them out. */
  void clear() {
    longData.clear();
    longDataBytes = 0;
    refusal = null;
  }

  /**
   * Reads a bitmap of NULLs, the types if they are sent, and the values.
   *
   * @param named whether each type is followed by a name, as query attributes have
   */
  List<ParameterValue> read(PayloadReader in, long count, boolean named) {
    if (count < 0 || count > MOST_VALUES) {
      throw Errors.malformedPacket();
    }
    byte[] nulls = in.bytes((count + 7) / 8);
    if (count > 0 && in.fixed(1) != 0) {
      types = readTypes(in, (int) count, named);
    }
    if (refusal != null) {
      throw refusal;
    }
    List<ParameterValue> values = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      ByteArrayOutputStream sent = longData.get(i);
      boolean isNull = (nulls[i / 8] & (1 << (i % 8))) != 0;
      // Connector/J sends no types until a parameter has had a value.
      if (i >= types.length && (sent != null || !isNull)) {
        throw ProtocolErrors.wrongArguments("the types of the parameters were never sent");
      }
      values.add(
          sent != null
              ? ParameterValue.of(sent.toByteArray(), types[i])
              : isNull ? ParameterValue.NULL : ParameterValue.read(in, types[i]));
    }
    return values;
  }

  /** The first few of the values that {@link #read} has accepted, for a server to read as sent. */
  byte[] relay(PayloadReader in, long count, int parameters, boolean named) {
    byte[] nulls = in.bytes((count + 7) / 8);
    if (parameters == 0) {
      return new byte[0];
    }
    if (in.fixed(1) != 0) {
      readTypes(in, (int) count, named);
    }
    byte[] ownNulls = new byte[(parameters + 7) / 8];
    PayloadWriter ownTypes = new PayloadWriter().fixed(1, 1);
    PayloadWriter values = new PayloadWriter();
    for (int i = 0; i < parameters; i++) {
      int type = i < types.length ? types[i] : ColumnType.NULL;
      int code = type & 0xff;
      int width =
          code == ColumnType.FLOAT
              ? Float.BYTES
              : code == ColumnType.DOUBLE ? Double.BYTES : ColumnType.integerWidth(code);
      ByteArrayOutputStream sent = longData.get(i);
      ownTypes.fixed(2, type);
      if (sent != null) {
        values.lengthEncodedBytes(sent.toByteArray());
      } else if ((nulls[i / 8] & (1 << (i % 8))) != 0 || code == ColumnType.NULL) {
        ownNulls[i / 8] |= (byte) (1 << (i % 8));
      } else if (width > 0) {
        values.bytes(in.bytes(width));
      } else {
        values.lengthEncodedBytes(in.lengthEncodedBytes());
      }
    }
    return new PayloadWriter()
        .bytes(ownNulls)
        .bytes(ownTypes.build())
        .bytes(values.build())
        .build();
  }

  private static int[] readTypes(PayloadReader in, int count, boolean named) {
    int[] types = new int[count];
    for (int i = 0; i < count; i++) {
      types[i] = in.fixed(2);
      in.skip(named ? in.lengthEncoded() : 0);
    }
    return types;
  }
}
