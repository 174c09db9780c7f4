package io.quire.protocol.wire;

import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import io.vertx.core.Future;
import io.vertx.core.Handler;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.internal.net.NetSocketInternal;
import io.vertx.core.net.NetSocket;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Random;

/** A socket in memory, with the few of its many methods that the codec calls. */
final class FakeSocket {
  final Buffer written = Buffer.buffer();
  final EmbeddedChannel netty = new EmbeddedChannel(new ChannelInboundHandlerAdapter());
  boolean writesFail;
  boolean closed;
  private Object handler;

  NetSocket socket() {
    return (NetSocket)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {NetSocketInternal.class},
            (self, method, arguments) ->
                switch (method.getName()) {
                  case "handler" -> {
                    handler = arguments[0];
                    yield self;
                  }
                  case "write" -> {
                    written.appendBuffer((Buffer) arguments[0]);
                    yield writesFail ? Future.failedFuture("no memory") : Future.succeededFuture();
                  }
                  case "close" -> {
                    closed = true;
                    yield Future.succeededFuture();
                  }
                  case "channelHandlerContext" -> netty.pipeline().lastContext();
                  default -> self;
                });
  }

  /** Hands the bytes to the socket's reader in pieces of random sizes. */
  void receive(byte[] bytes, Random random) throws ReflectiveOperationException {
    for (int from = 0; from < bytes.length; ) {
      int to = Math.min(bytes.length, from + 1 + random.nextInt(1 << random.nextInt(20)));
      Handler.class
          .getMethod("handle", Object.class)
          .invoke(handler, Buffer.buffer(Arrays.copyOfRange(bytes, from, to)));
      from = to;
    }
  }
}
