package io.quire.router.metadata;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPipeline;
import io.netty.channel.ChannelPromise;
import io.netty.util.ReferenceCountUtil;
import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.error.SqlError;
import io.vertx.mysqlclient.impl.codec.MySQLCodec;
import io.vertx.mysqlclient.impl.codec.MySQLCommand;
import org.jspecify.annotations.Nullable;

/**
 * Stands between Vert.x MySQL Client and its socket. That library sends any local file that a
 * server asks for, and the plain password to one that names {@code mysql_clear_password}.
 *
 * <p>This does not follow the protocol, since a server could lead it and the library to different
 * readings. After the login, nothing leaves except while one of our commands is being written.
 */
final class DriverGuard extends ChannelDuplexHandler {
  private static final String CLEAR_PASSWORD = "mysql_clear_password";

  /** Far below the length at which a packet is split, which could cut that name in two. */
  private static final int LARGEST_LOGIN_PACKET = 1 << 16;

  /** The first is the login. */
  private long commands;

  private boolean inCommand;
  private @Nullable SqlError refusal;

  private DriverGuard() {}

  /** Fails unless the library's codec is in the pipeline. */
  static void surroundCodec(ChannelPipeline pipeline) {
    DriverGuard guard = new DriverGuard();
    String codec = pipeline.context(MySQLCodec.class).name();
    pipeline.addBefore(codec, null, guard).addAfter(codec, null, guard.new Commands());
  }

  @Override
  public void channelRead(ChannelHandlerContext context, Object message) throws Exception {
    ByteBuf packet = (ByteBuf) message;
    if (commands <= 1
        && (packet.readableBytes() > LARGEST_LOGIN_PACKET
            || packet.toString(ISO_8859_1).contains(CLEAR_PASSWORD))) {
      refuse(context, ProtocolErrors.serverWantsPlainPassword());
    }
    if (refusal == null) {
      context.fireChannelRead(packet);
    } else {
      packet.release();
    }
  }

  @Override
  public void write(ChannelHandlerContext context, Object message, ChannelPromise promise)
      throws Exception {
    if (commands > 1 && !inCommand) {
      refuse(context, ProtocolErrors.serverWantsFile());
    }
    if (refusal == null) {
      super.write(context, message, promise);
    } else {
      ReferenceCountUtil.release(message);
      promise.tryFailure(refusal);
    }
  }

  private void refuse(ChannelHandlerContext context, SqlError why) throws Exception {
    if (refusal == null) {
      refusal = why;
      context.fireExceptionCaught(why);
      close(context, context.newPromise());
    }
  }

  /** On the codec's other side, where commands are still objects. */
  private final class Commands extends ChannelOutboundHandlerAdapter {
    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise)
        throws Exception {
      inCommand = message instanceof MySQLCommand;
      commands += inCommand ? 1 : 0;
      try {
        super.write(context, message, promise);
      } finally {
        inCommand = false;
      }
    }
  }
}
