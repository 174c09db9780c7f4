package io.quire.router.backend;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.quire.protocol.error.ProtocolErrors;
import io.vertx.core.internal.net.NetSocketInternal;
import io.vertx.core.net.NetSocket;

/**
 * Ends a connection whose server sends more than its greeting before it has got our login. Those
 * bytes would come ahead of TLS, from anyone on the way, and could ask for the password.
 */
public final class GreetingGuard extends ChannelDuplexHandler {
  private static final int LENGTH_BYTES = 3;
  private static final int HEADER = 4;
  private static final int TLS_REQUEST_BYTES = HEADER + 32;

  private long received;
  private int greetingBytes;

  private GreetingGuard() {}

  /** Must be called as soon as the socket has connected. */
  public static void watch(NetSocket socket) {
    ((NetSocketInternal) socket).channelHandlerContext().pipeline().addFirst(new GreetingGuard());
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) throws Exception {
    ByteBuf bytes = (ByteBuf) message;
    for (int i = 0; i < bytes.readableBytes() && received + i < LENGTH_BYTES; i++) {
      greetingBytes |= bytes.getUnsignedByte(bytes.readerIndex() + i) << (8 * (received + i));
    }
    received += bytes.readableBytes();
    if (received <= HEADER + greetingBytes) {
      context.fireChannelRead(bytes);
    } else {
      bytes.release();
      context.fireExceptionCaught(ProtocolErrors.serverSpokeEarly());
      close(context, context.newPromise());
    }
  }

  @Override
  public void write(ChannelHandlerContext context, Object message, ChannelPromise promise)
      throws Exception {
    boolean isLogin = message instanceof ByteBuf bytes && bytes.readableBytes() > TLS_REQUEST_BYTES;
    super.write(context, message, promise);
    if (isLogin && received <= HEADER + greetingBytes) {
      context.pipeline().remove(this);
    }
  }
}
