package io.quire.protocol.wire;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.ByteToMessageDecoder;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import io.vertx.core.internal.net.NetSocketInternal;
import io.vertx.core.net.NetSocket;
import java.util.List;

/**
 * Starts TLS if a client's first packet asks for it. Clients send their hello without waiting, and
 * {@code NetSocket.upgradeToSsl} would lose one that arrives in the same read as the request.
 */
public final class TlsSwitch extends ByteToMessageDecoder {
  private static final int HEADER = 4;
  private static final int REQUEST_BYTES = 32;

  private final SslContext tls;
  private boolean on;

  private TlsSwitch(SslContext tls) {
    this.tls = tls;
  }

  /**
   * Must be called before the client is greeted. The request never reaches the socket's handler.
   */
  public static TlsSwitch watch(NetSocket socket, SslContext tls) {
    TlsSwitch watcher = new TlsSwitch(tls);
    ((NetSocketInternal) socket).channelHandlerContext().pipeline().addFirst(watcher);
    return watcher;
  }

  public boolean isOn() {
    return on;
  }

  @Override
  protected void decode(ChannelHandlerContext context, ByteBuf in, List<Object> out) {
    if (in.readableBytes() < HEADER) {
      return;
    }
    if (in.getUnsignedMediumLE(in.readerIndex()) == REQUEST_BYTES) {
      if (in.readableBytes() < HEADER + REQUEST_BYTES) {
        return;
      }
      on = (in.getIntLE(in.readerIndex() + HEADER) & Capability.SSL) != 0;
    }
    if (on) {
      in.skipBytes(HEADER + REQUEST_BYTES);
      SslHandler handler = tls.newHandler(context.alloc());
      // The time limit on the whole login covers the handshake.
      handler.setHandshakeTimeoutMillis(0);
      context.pipeline().addAfter(context.name(), null, handler);
    }
    // Netty hands what is left unread to the next handler.
    context.pipeline().remove(this);
  }
}
