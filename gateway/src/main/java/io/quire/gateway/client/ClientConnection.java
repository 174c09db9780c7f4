package io.quire.gateway.client;

import static java.util.Objects.requireNonNull;

import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.map.ShardMap;
import io.quire.router.session.Client;
import io.quire.router.session.Session;
import io.quire.router.txn.Steps;
import io.quire.router.wire.CommandCode;
import io.quire.router.wire.ErrorPacket;
import io.quire.router.wire.Ok;
import io.quire.router.wire.PacketChannel;
import io.quire.router.wire.PayloadReader;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.net.NetSocket;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** One client's socket, from greeting to close. */
public final class ClientConnection {
  private static final int LOGIN_MILLIS = 10_000;
  private static final int LOGIN_BYTES = 1 << 17;

  /** How long a client may leave a result unread while it holds server connections. */
  private static final int STALL_MILLIS = 600_000;

  private final Vertx vertx;
  private final ShardMap map;
  private final BiFunction<Client, Runnable, Session> sessions;
  private final Runnable onClose;
  private final PacketChannel channel;
  private final Login login;
  private @Nullable Session session;
  private @Nullable Reply lastReply;
  private boolean deprecatesEof;
  private @Nullable Future<Void> stall;
  private long timer = -1;

  /** Must be called on the socket's event loop. */
  public ClientConnection(
      Vertx vertx,
      NetSocket socket,
      long id,
      ShardMap map,
      BiFunction<Client, Runnable, Session> sessions,
      Runnable onClose) {
    this.vertx = vertx;
    this.map = map;
    this.sessions = sessions;
    this.onClose = onClose;
    this.channel = new PacketChannel(socket, LOGIN_BYTES, new Packets());
    this.login = new Login(channel, map.users(), id, socket.remoteAddress().hostAddress());
  }

  public void greet(String version) {
    timer = vertx.setTimer(LOGIN_MILLIS, ignored -> channel.close());
    login.greet(version);
    channel.flush();
  }

  /** Sends an error and closes. */
  public void refuse(SqlError error) {
    channel.write(ErrorPacket.encode(error));
    channel.close();
  }

  private void logIn(byte[] payload) {
    Login.Admitted admitted = login.accept(payload);
    if (admitted != null) {
      Session opened = sessions.apply(admitted.client(), channel::close);
      session = opened;
      if (!admitted.database().isEmpty()) {
        opened.use(admitted.database());
      }
      deprecatesEof = admitted.deprecatesEof();
      channel.allowPayloadsUpTo(map.limits().packetBytes());
      vertx.cancelTimer(timer);
      timer = vertx.setPeriodic(STALL_MILLIS, ignored -> closeIfStalled());
      new Reply(channel, opened, deprecatesEof).end(Ok.NOTHING);
    }
    channel.flush();
  }

  private void closeIfStalled() {
    if (stall != null && !stall.isComplete()) {
      requireNonNull(session).close();
      channel.close();
    }
    stall = channel.congestion();
  }

  private void serve(Session client, byte[] payload) {
    PayloadReader in = new PayloadReader(payload);
    int command = in.fixed(1);
    if (command == CommandCode.QUIT) {
      channel.close();
    } else if (command != CommandCode.STMT_CLOSE && command != CommandCode.STMT_SEND_LONG_DATA) {
      Reply reply = new Reply(channel, client, deprecatesEof);
      lastReply = reply;
      channel.hold();
      Steps.attempt(() -> run(client, command, in, reply))
          .eventually(reply::listening)
          .onComplete(
              reply::end,
              failure ->
                  channel.write(
                      ErrorPacket.encode(
                          failure instanceof SqlError error ? error : Errors.internal(failure))))
          .onComplete(ignored -> takeNext());
    }
  }

  private static Future<Ok> run(Session client, int command, PayloadReader in, Reply reply) {
    switch (command) {
      case CommandCode.QUERY -> {
        return client.execute(in.rest(), reply);
      }
      case CommandCode.INIT_DB -> client.use(in.terminated());
      case CommandCode.PING -> {}
      case CommandCode.STMT_PREPARE ->
          throw Errors.unsupported(
              "server-side prepared statements", "Let the driver prepare them.");
      default -> throw Errors.unsupported("protocol command " + command);
    }
    return Future.succeededFuture(Ok.NOTHING);
  }

  /** A client that sends commands without reading replies must not fill the gateway's memory. */
  private void takeNext() {
    channel.flush();
    Future<Void> congestion = channel.congestion();
    if (congestion == null) {
      channel.release();
    } else {
      congestion.onComplete(ignored -> channel.release());
    }
  }

  private final class Packets implements PacketChannel.Listener {
    @Override
    public void packet(byte[] payload) {
      Upload upload = lastReply == null ? null : lastReply.upload();
      if (upload != null) {
        upload.accept(payload);
      } else if (session == null) {
        logIn(payload);
      } else {
        serve(session, payload);
      }
    }

    @Override
    public void refused(SqlError error) {
      refuse(error);
    }

    @Override
    public void closed() {
      vertx.cancelTimer(timer);
      if (session != null) {
        session.close();
      }
      onClose.run();
    }
  }
}
