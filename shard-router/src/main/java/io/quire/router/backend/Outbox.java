package io.quire.router.backend;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.PacketChannel;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a connection sends. Commands written in one turn of the event loop leave together. */
final class Outbox {
  private final Context context;
  private final PacketChannel channel;
  private byte[] label = {};
  private boolean flushScheduled;
  private @Nullable List<byte[]> heldBack;

  Outbox(Context context, PacketChannel channel) {
    this.context = context;
    this.channel = channel;
  }

  void label(String comment) {
    label = comment.getBytes(US_ASCII);
  }

  byte[] label() {
    return label;
  }

  void write(int command, byte[] body) {
    int labelled =
        command == CommandCode.QUERY || command == CommandCode.STMT_PREPARE ? label.length : 0;
    byte[] payload =
        ByteBuffer.allocate(1 + labelled + body.length)
            .put((byte) command)
            .put(label, 0, labelled)
            .put(body)
            .array();
    if (heldBack != null) {
      heldBack.add(payload);
      return;
    }
    channel.writeCommand(payload);
    if (!flushScheduled) {
      flushScheduled = true;
      context.runOnContext(
          ignored -> {
            flushScheduled = false;
            channel.flush();
          });
    }
  }

  boolean isLabelled() {
    return label.length > 0;
  }

  boolean isHolding() {
    return heldBack != null;
  }

  /** Keeps later commands back while a KILL QUERY is on its way, which must not hit them. */
  void holdDuring(Future<?> kill) {
    List<byte[]> kept = new ArrayList<>();
    heldBack = kept;
    kill.onComplete(
        ignored -> {
          heldBack = null;
          kept.forEach(channel::writeCommand);
          channel.flush();
        });
  }

  /** Passes on a client's file. The server is told of its end only if all of it came. */
  Future<Void> relayFile(byte[] name, RowSink client) {
    RowSink server =
        new RowSink() {
          @Override
          public void row(byte[] chunk) {
            channel.write(chunk);
          }

          @Override
          public @Nullable Future<Void> congestion() {
            return channel.congestion();
          }
        };
    return client
        .upload(name, server)
        .onSuccess(
            ignored -> {
              channel.write(new byte[0]);
              channel.flush();
            });
  }
}
