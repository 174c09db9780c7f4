package io.quire.router.backend;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.ErrorPacket;
import io.quire.protocol.wire.PacketChannel;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.net.NetSocket;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The commands of one {@link Connection} that await their replies. Those sent in one turn of the
 * event loop leave together, and their replies come in order.
 */
final class CommandPipeline {
  /** Errors with which a server says goodbye: shutdown, killed, idle for too long. */
  private static final int[] FAREWELLS = {1053, 1927, 4031};

  private final Pool pool;
  private final Consumer<Throwable> close;
  private final PacketChannel channel;
  private final Outbox outbox;
  private final Traffic traffic;
  private final KeepAlive keepAlive = new KeepAlive();
  private final Deque<Exchange> pending = new ArrayDeque<>();
  private final Deque<Runnable> postponed = new ArrayDeque<>();
  private boolean preparing;

  /** Where the file comes from, while a LOAD DATA LOCAL has yet to ask for it. */
  private @Nullable RowSink fileSource;

  private volatile @Nullable Throwable closedBy;

  /**
   * @param close ends the whole connection
   */
  CommandPipeline(Context context, Pool pool, NetSocket socket, Consumer<Throwable> close) {
    this.pool = pool;
    this.close = close;
    this.traffic = pool.shared().newTraffic();
    this.channel = new PacketChannel(socket, Integer.MAX_VALUE, new Replies());
    this.outbox = new Outbox(context, channel);
  }

  Outbox outbox() {
    return outbox;
  }

  Traffic traffic() {
    return traffic;
  }

  boolean isOpen() {
    return closedBy == null;
  }

  boolean awaitsReplies() {
    return !pending.isEmpty();
  }

  /** Whether the server is running a client's statement that no KILL is on its way to. */
  boolean isInterruptible() {
    Exchange running = pending.peek();
    return !outbox.isHolding() && running != null && running.isInterruptible();
  }

  boolean needsPing(int elapsedMillis, Variables variables) {
    return pending.isEmpty() && keepAlive.isDue(elapsedMillis, variables);
  }

  /** The server speaks first, and the login answers it packet by packet. */
  void awaitGreeting(LoginExchange login) {
    pending.add(login);
  }

  void answer(byte[] payload) {
    channel.write(payload);
    channel.flush();
  }

  void takeFileFrom(@Nullable RowSink source) {
    fileSource = source;
  }

  void send(int command, byte[] body, Exchange exchange) {
    inTurn(() -> transmit(command, body, exchange));
  }

  void closeStatement(byte[] id) {
    outbox.write(CommandCode.STMT_CLOSE, id);
  }

  /** Closes the socket, runs an action, and then fails every command that has no reply. */
  void close(Throwable cause, Runnable beforeFailing) {
    closedBy = cause;
    if (pending.isEmpty()) {
      channel.writeCommand(new byte[] {CommandCode.QUIT});
    }
    channel.close();
    beforeFailing.run();
    List<Runnable> unsent = List.copyOf(postponed);
    postponed.clear();
    while (!pending.isEmpty()) {
      pending.remove().fail(cause);
    }
    unsent.forEach(Runnable::run);
  }

  /** The statement cannot be executed before its id is known, and later ones must not overtake. */
  void prepareAndExecute(byte[] sql, byte[] parameters, QueryExchange rows) {
    PrepareExchange prepare = new PrepareExchange(true);
    prepare
        .result()
        .onComplete(
            result -> {
              if (result.succeeded()) {
                PayloadWriter once = new PayloadWriter().bytes(prepare.statementId());
                transmit(
                    CommandCode.STMT_EXECUTE,
                    once.fixed(1, 0).fixed(4, 1).bytes(parameters).build(),
                    rows);
                closeStatement(prepare.statementId());
              }
              preparing = false;
              while (!preparing && !postponed.isEmpty()) {
                postponed.remove().run();
              }
              if (result.failed()) {
                rows.fail(result.cause());
              }
            });
    inTurn(
        () -> {
          preparing = true;
          transmit(CommandCode.STMT_PREPARE, sql, prepare);
        });
  }

  private void inTurn(Runnable sending) {
    if (preparing) {
      postponed.add(sending);
    } else {
      sending.run();
    }
  }

  private void transmit(int command, byte[] body, Exchange exchange) {
    if (closedBy != null) {
      exchange.fail(closedBy);
      return;
    }
    if (pending.isEmpty()) {
      traffic.noteRound();
    }
    keepAlive.used();
    pending.add(exchange);
    outbox.write(command, body);
  }

  private void relayFile(byte[] request) {
    RowSink source = Objects.requireNonNullElse(fileSource, RowSink.DISCARD);
    fileSource = null;
    outbox.relayFile(new PayloadReader(request).skip(1).rest(), source).onFailure(close::accept);
  }

  private final class Replies implements PacketChannel.Listener {
    @Override
    public void packet(byte[] payload) {
      Exchange exchange = pending.peek();
      SqlError error = ErrorPacket.matches(payload) ? ErrorPacket.parse(payload) : null;
      if (exchange != null && exchange.isInterruptible()) {
        pool.noteAnswer();
      }
      if (exchange == null || (error != null && SqlError.is(error, FAREWELLS))) {
        closed();
      } else if (error != null) {
        pending.remove().fail(error);
      } else if (exchange instanceof QueryExchange query && query.isFileRequest(payload)) {
        relayFile(payload);
      } else if (exchange.accept(payload)) {
        pending.remove().finish();
      } else {
        if (exchange.isAtRows()) {
          traffic.noteRow();
        }
        Future<Void> congestion = exchange.congestion();
        if (congestion != null) {

          channel.hold();
          congestion.onComplete(ignored -> channel.release());
        }
      }
    }

    @Override
    public void refused(SqlError error) {
      close.accept(error);
    }

    @Override
    public void closed() {
      close.accept(Errors.connectionLost(pool.shards()));
    }
  }
}
