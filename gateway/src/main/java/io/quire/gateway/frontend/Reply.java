package io.quire.gateway.frontend;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.gateway.prepared.StatementReply;
import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PacketChannel;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Signature;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** Writes the reply to one command, in the style of EOF that the client speaks. */
final class Reply implements StatementReply {
  private enum Ending {
    OK,
    EOF,
    NONE
  }

  private final PacketChannel channel;
  private final IntSupplier status;
  private final boolean deprecatesEof;
  private final boolean takesSeveralResults;
  private Ending ending = Ending.OK;
  private int flags;
  private @Nullable Upload upload;

  /** The status is that of the client's session at the time. */
  Reply(
      PacketChannel channel,
      IntSupplier status,
      boolean deprecatesEof,
      boolean takesSeveralResults) {
    this.takesSeveralResults = takesSeveralResults;
    this.channel = channel;
    this.status = status;
    this.deprecatesEof = deprecatesEof;
  }

  @Override
  public void columns(List<byte[]> definitions) {
    endWithEof();
    channel.write(new PayloadWriter().lengthEncoded(definitions.size()).build());
    define(definitions);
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
  public void endResult(Ok ok) {
    if (!takesSeveralResults) {
      throw ProtocolErrors.needsMultipleResults();
    }
    flags = ok.status() & Ok.OUT_PARAMETERS;
    endOneOfSeveral(ok);
  }

  @Override
  public void prepared(int id, Signature signature) {
    ending = Ending.NONE;
    channel.write(
        new PayloadWriter()
            .fixed(1, Ok.HEADER)
            .fixed(4, id)
            .fixed(2, signature.columns().size())
            .fixed(2, signature.parameters().size())
            .fixed(3, 0)
            .build());
    define(signature.parameters());
    define(signature.columns());
  }

  @Override
  public void cursorOpened(List<byte[]> columns) {
    flags = Ok.CURSOR_EXISTS;
    channel.write(new PayloadWriter().lengthEncoded(columns.size()).build());
    fields(columns);
  }

  @Override
  public void fetched(boolean all) {
    flags = all ? Ok.LAST_ROW_SENT : Ok.CURSOR_EXISTS;
    endWithEof();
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

  /** Definitions that no rows follow. */
  void fields(List<byte[]> definitions) {
    definitions.forEach(channel::write);
    endWithEof();
  }

  /** A reply that is nothing but this text. */
  void text(String text) {
    ending = Ending.NONE;
    channel.write(text.getBytes(US_ASCII));
  }

  void endWithEof() {
    ending = Ending.EOF;
  }

  /** Ends one result and makes ready for the next. */
  void endOneOfSeveral(Ok ok) {
    flags |= Ok.MORE_RESULTS;
    end(ok);
    flags = 0;
    ending = Ending.OK;
  }

  void end(Ok ok) {
    int all = status.getAsInt() | flags;
    switch (ending) {
      case OK -> channel.write(ok.encode(Ok.HEADER, all));
      case EOF ->
          channel.write(
              deprecatesEof ? ok.encode(Ok.END_OF_ROWS_HEADER, all) : ok.encodeAsEof(all));
      case NONE -> {}
    }
  }

  private void define(List<byte[]> definitions) {
    definitions.forEach(channel::write);
    if (!deprecatesEof && !definitions.isEmpty()) {
      channel.write(Ok.NOTHING.encodeAsEof(status.getAsInt()));
    }
  }
}
