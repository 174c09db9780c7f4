package io.quire.router.txn;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.quire.router.metadata.NamedLock;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.XaParticipants;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A read of several servers in a READ COMMITTED transaction that must see its own writes. InnoDB
 * opens such a snapshot only inside the statement, so the statements are sent in a {@link
 * SnapshotWindow}.
 *
 * <p>The window must not last as long as they do. So each gets a first part that gives no rows: it
 * reads a table, and then releases a named lock for which another connection waits.
 */
final class StatementSnapshots implements WindowAttempts.Reader {
  private final TransactionRuntime runtime;
  private final SessionConnections sessionConnections;
  private final List<Statement> statements = new ArrayList<>();

  StatementSnapshots(SessionConnections sessionConnections) {
    this.sessionConnections = sessionConnections;
    this.runtime = sessionConnections.runtime();
  }

  Future<Ok> add(Server server, Connection connection, byte[] sql, RowSink sink) {
    if (statements.isEmpty()) {
      runtime.later().execute(this::run);
    }
    Statement statement = new Statement(server, connection, sql, sink);
    statements.add(statement);
    return statement.result.future();
  }

  @Override
  public List<Server> servers() {
    return statements.stream().map(statement -> statement.server).toList();
  }

  /** It does start again after a window that was too short, but it compares no commit records. */
  @Override
  public boolean canStartAgain() {
    return false;
  }

  @Override
  public boolean spare(Server server) {
    return false;
  }

  private void run() {
    WindowAttempts windows = new WindowAttempts(sessionConnections, this);
    Steps.together(statements, Statement::describe)
        .compose(ignored -> attempt(windows))
        .onFailure(failure -> statements.forEach(each -> each.result.tryFail(failure)));
  }

  private Future<Void> attempt(WindowAttempts windows) {
    Promise<Boolean> sound = Promise.promise();
    List<Future<Ok>> replies = new ArrayList<>();
    return windows
        .next(false)
        .compose(
            window ->
                Steps.together(statements, each -> each.send(window, sound.future(), replies))
                    .andThen(ignored -> window.close()))
        .map(inTime -> !inTime.contains(false))
        .andThen(result -> sound.complete(result.succeeded() && result.result()))
        .compose(
            isSound -> {
              if (!isSound) {
                return Future.join(replies)
                    .compose(ignored -> windows.pause())
                    .compose(ignored -> attempt(windows));
              }
              for (int i = 0; i < replies.size(); i++) {
                replies.get(i).onComplete(statements.get(i).result);
              }
              return Future.succeededFuture();
            },
            failure -> Future.join(replies).transform(ignored -> Future.failedFuture(failure)));
  }

  private final class Statement {
    private final Server server;
    private final Connection connection;
    private final byte[] sql;
    private final RowSink sink;
    private final Promise<Ok> result = Promise.promise();
    private final NamedLock lock;
    private List<byte[]> columns = List.of();

    Statement(Server server, Connection connection, byte[] sql, RowSink sink) {
      this.server = server;
      this.connection = connection;
      this.sql = sql;
      this.sink = sink;
      this.lock = NamedLock.named("quire.snapshot." + connection.threadId());
    }

    /** This also waits for the tables' metadata locks, which must not happen in the window. */
    Future<Ok> describe() {
      return connection.query(
          joined("", " LIMIT 0"),
          new RowSink() {
            @Override
            public void columns(List<byte[]> definitions) {
              columns = definitions;
            }

            @Override
            public void row(byte[] row) {}
          });
    }

    /** Says whether its snapshot was open in time. */
    Future<Boolean> send(SnapshotWindow window, Future<Boolean> sound, List<Future<Ok>> replies) {
      Future<Ok> locked = connection.execute("DO " + lock.acquireSql(10));
      replies.add(
          connection
              .query(joined(opening(), ""), new HeldRows(sound))
              .onFailure(ignored -> connection.execute("DO " + lock.releaseSql())));
      String wait = "SELECT " + lock.awaitFreeSql(WindowLocks.IDLE_SECONDS);
      return locked
          .compose(ignored -> runtime.pools().of(server).slowControl().ask(wait))
          .map(rows -> window.closeOn(server) && "1".equals(rows.get(0).textOrNull(0)));
    }

    /** The lock's name depends on the read, so the release cannot come first. */
    private String opening() {
      String read =
          runtime
              .participants()
              .current()
              .of(server)
              .map(XaParticipant::firstRecordSql)
              .orElseGet(
                  () ->
                      XaParticipant.presenceSql(XaParticipants.databasesOn(server, runtime.map())));
      NamedLock afterRead =
          new NamedLock("IF((%s) IS NULL, %2$s, %2$s)".formatted(read, lock.nameSql()));
      return "SELECT %s FROM DUAL WHERE %s < 0 UNION ALL "
          .formatted(
              String.join(", ", Collections.nCopies(columns.size(), "NULL")),
              afterRead.releaseSql());
    }

    private byte[] joined(String before, String after) {
      return new PayloadWriter()
          .bytes(connection.encode(before))
          .bytes(sql)
          .bytes(connection.encode(after))
          .build();
    }

    /** Keeps the reply unread until all snapshots are open, and drops it if one was late. */
    private final class HeldRows implements RowSink {
      private final Future<Boolean> sound;

      HeldRows(Future<Boolean> sound) {
        this.sound = sound;
      }

      @Override
      public void columns(List<byte[]> definitions) {
        if (sound.result()) {
          sink.columns(columns);
        }
      }

      @Override
      public void row(byte[] row) {
        if (sound.result()) {
          sink.row(row);
        }
      }

      @Override
      public @Nullable Future<Void> congestion() {
        if (!sound.isComplete()) {
          return sound.mapEmpty();
        }
        return sound.result() ? sink.congestion() : null;
      }
    }
  }
}
