package io.quire.gateway.frontend;

import static java.util.Objects.requireNonNull;

import io.netty.handler.ssl.SslContext;
import io.quire.gateway.session.Session;
import io.quire.gateway.statement.ClientInfo;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.ErrorPacket;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PacketChannel;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.TlsSwitch;
import io.quire.router.backend.Ticks;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.net.NetSocket;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One client's socket, from greeting to close. */
public final class ClientConnection {
  private static final Logger LOG = LoggerFactory.getLogger(ClientConnection.class);
  private static final int LOGIN_BYTES = 1 << 17;

  /** How long a client may leave a result unread while it holds server connections. */
  private static final int STALL_MILLIS = 600_000;

  /** How long a client may go on sending a refused packet before it reads the error. */
  private static final int LINGER_MILLIS = 2_000;

  private final Context context;
  private final FrontendState frontend;
  private final BiFunction<ClientInfo, Runnable, Session> sessions;
  private final PacketChannel channel;
  private final @Nullable TlsSwitch tls;
  private final Login login;
  private Login.@Nullable Admitted admitted;
  private @Nullable Commands commands;
  private @Nullable Reply lastReply;
  private @Nullable Future<Void> stall;
  private long timer = -1;
  private boolean closed;
  private boolean answering;
  private boolean stopping;

  /** Must be called on the socket's event loop. */
  public ClientConnection(
      Context context,
      NetSocket socket,
      FrontendState frontend,
      BiFunction<ClientInfo, Runnable, Session> sessions) {
    this.context = context;
    this.frontend = frontend;
    this.sessions = sessions;
    this.channel = new PacketChannel(socket, LOGIN_BYTES, new Packets());
    SslContext offered = frontend.tls();
    this.tls = offered == null ? null : TlsSwitch.watch(socket, offered);
    this.login = new Login(channel, frontend, socket.remoteAddress().hostAddress());
    channel.keepLittle();
    socket.shutdownHandler(
        ignored -> {
          stopping = true;
          closeIfDone();
        });
  }

  public void greet(ServerFacts facts) {
    if (frontend.enter()) {
      limitLoginTime();
      login.greet(facts);
      channel.flush();
    } else {
      refuse(Errors.tooManyClients());
    }
  }

  /**
   * While the gateway stops, a client may finish its statement and its transaction, and nothing
   * more.
   */
  private boolean closeIfDone() {
    boolean done =
        stopping
            && !answering
            && (commands == null || (commands.status() & Ok.IN_TRANSACTION) == 0);
    if (done) {
      channel.close();
    }
    return done;
  }

  private void refuse(SqlError error) {
    channel.write(ErrorPacket.encode(error));
    if (commands == null) {
      channel.close();
    } else {
      commands.close();
      channel.finish();
      replaceTimer(context.owner().setTimer(LINGER_MILLIS, ignored -> channel.close()));
    }
  }

  private void limitLoginTime() {
    int seconds = frontend.map().limits().client().loginSeconds();
    replaceTimer(
        context
            .owner()
            .setTimer(1000L * seconds, ignored -> refuse(ProtocolErrors.loginTooSlow(seconds))));
  }

  private void replaceTimer(long started) {
    context.owner().cancelTimer(timer);
    timer = started;
  }

  private void proceed(Login.@Nullable Admitted proven) {
    if (proven != null) {
      admitted = proven;
      open(proven);
      channel.allowPayloadsUpTo(frontend.map().limits().packetBytes());
      replaceTimer(
          context.owner().setPeriodic(STALL_MILLIS, new Ticks(STALL_MILLIS, this::closeIfStalled)));
      newReply().end(Ok.NOTHING);
    }
    channel.flush();
  }

  private Commands open(Login.Admitted proven) {
    Session session = sessions.apply(proven.client(), channel::close);
    try {
      if (!proven.database().isEmpty()) {
        session.use(proven.database());
      }
    } catch (SqlError refusal) {
      session.close();
      throw refusal;
    }
    commands = new Commands(context, frontend, session, proven);
    return commands;
  }

  private void closeIfStalled() {
    if (stall != null && !stall.isComplete()) {
      requireNonNull(commands).close();
      channel.close();
    }
    stall = channel.congestion();
  }

  private void serve(Commands current, PayloadReader in) {
    int command = in.fixed(1);
    if (command == CommandCode.QUIT) {
      channel.close();
    } else if (command == CommandCode.CHANGE_USER) {
      current.close();
      commands = null;
      channel.allowPayloadsUpTo(LOGIN_BYTES);
      limitLoginTime();
      proceed(login.changeUser(in));
    } else if (command == CommandCode.RESET_CONNECTION) {
      answer(reply -> current.retire().map(ignored -> reopen(current)));
    } else if (!current.runSilently(command, in)) {
      answer(reply -> current.run(command, in, reply));
    }
  }

  private Ok reopen(Commands earlier) {
    if (!closed) {
      open(requireNonNull(admitted)).succeed(earlier);
    }
    return Ok.NOTHING;
  }

  /** Holds back the client's later commands until this one has its whole reply. */
  private void answer(Function<Reply, Future<Ok>> command) {
    Reply reply = newReply();
    lastReply = reply;
    answering = true;
    channel.hold();
    Future<Ok> result = Steps.attempt(() -> command.apply(reply));
    result.onComplete(
        ignored -> {
          Future<Void> listening = reply.listening();
          if (listening.isComplete()) {
            end(reply, result);
          } else {
            listening.onComplete(over -> end(reply, result));
          }
        });
  }

  private void end(Reply reply, Future<Ok> result) {
    try {
      if (result.succeeded()) {
        reply.end(result.result());
      } else {
        channel.write(ErrorPacket.encode(asError(result.cause())));
      }
    } finally {
      takeNext();
    }
  }

  private Reply newReply() {
    return new Reply(
        channel,
        () -> requireNonNull(commands).status(),
        requireNonNull(admitted).asks(Capability.DEPRECATE_EOF),
        requireNonNull(admitted).asks(Capability.MULTI_RESULTS | Capability.MULTI_STATEMENTS));
  }

  private static SqlError asError(Throwable failure) {
    if (failure instanceof SqlError error) {
      return error;
    }
    LOG.error("A command failed inside the gateway", failure);
    return Errors.internal(failure);
  }

  /** A client that sends commands without reading replies must not fill the gateway's memory. */
  private void takeNext() {
    channel.flush();
    answering = false;
    if (closeIfDone()) {
      return;
    }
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
      } else if (commands == null) {
        proceed(login.accept(payload, tls != null && tls.isOn()));
      } else {
        serve(commands, new PayloadReader(payload));
      }
    }

    @Override
    public void refused(SqlError error) {
      refuse(error);
    }

    @Override
    public void closed() {
      closed = true;
      context.owner().cancelTimer(timer);
      if (commands != null) {
        commands.close();
      }
      frontend.leave();
    }
  }
}
