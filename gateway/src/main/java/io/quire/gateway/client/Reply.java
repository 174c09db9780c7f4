package io.quire.gateway.client;

import io.quire.router.session.Session;
import io.quire.router.wire.Ok;
import io.quire.router.wire.PacketChannel;
import io.quire.router.wire.PayloadWriter;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes the reply to one command, in the style of EOF that the client speaks. */
final class Reply implements RowSink {
  private final PacketChannel channel;
  private final Session session;
  private final boolean deprecatesEof;
  private boolean hasRows;
  private @Nullable Upload upload;

  Reply(PacketChannel channel, Session session, boolean deprecatesEof) {
    this.channel = channel;
    this.session = session;
    this.deprecatesEof = deprecatesEof;
  }

  @Override
  public void columns(List<byte[]> definitions) {
    hasRows = true;
    channel.write(new PayloadWriter().lengthEncoded(definitions.size()).build());
    definitions.forEach(channel::write);
    if (!deprecatesEof) {
      channel.write(Ok.NOTHING.encodeAsEof(session.status()));
    }
  }

  @Override
  public void row(byte[] row) {
    channel.write(row);
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return channel.congestion();
  }

  @Override
  public Future<Void> upload(byte[] name, RowSink target) {
    Upload started = new Upload(channel, name, target);
    upload = started;
    channel.release();
    return started.done();
  }

  /** The file that the client is sending now, if it is. */
  @Nullable Upload upload() {
    return upload == null || upload.done().isComplete() ? null : upload;
  }

  /** Completes once the client is listening again: it sends a file to the end whatever happens. */
  Future<Void> listening() {
    return upload == null ? Future.succeededFuture() : upload.done();
  }

  void end(Ok ok) {
    int status = session.status();
    channel.write(
        !hasRows
            ? ok.encode(Ok.HEADER, status)
            : deprecatesEof ? ok.encode(Ok.END_OF_ROWS_HEADER, status) : ok.encodeAsEof(status));
  }
}
