package io.quire.gateway.frontend;

import io.quire.protocol.wire.PacketChannel;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;
import io.vertx.core.Promise;

/** A file on its way from a client, for LOAD DATA LOCAL. An empty packet ends it. */
final class Upload {
  private static final int REQUEST_HEADER = 0xfb;

  private final PacketChannel channel;
  private final RowSink target;
  private final Promise<Void> done = Promise.promise();

  /** Asks the client for the file. */
  Upload(PacketChannel channel, byte[] name, RowSink target) {
    this.channel = channel;
    this.target = target;
    channel.write(new PayloadWriter().fixed(1, REQUEST_HEADER).bytes(name).build());
    channel.flush();
  }

  Future<Void> done() {
    return done.future();
  }

  void accept(byte[] chunk) {
    if (chunk.length == 0) {
      channel.hold();
      done.complete();
      return;
    }
    target.row(chunk);
    Future<Void> congestion = target.congestion();
    if (congestion != null) {
      channel.hold();
      congestion.onComplete(ignored -> channel.release());
    }
  }
}
