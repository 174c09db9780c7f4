package io.quire.gateway.frontend;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.gateway.prepared.PreparedStatements;
import io.quire.gateway.prepared.QueryAttributes;
import io.quire.gateway.session.Session;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Script;
import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.Objects;

/** Runs the commands of one session. Each reader stands after the command's code. */
final class Commands {
  private static final int MULTI_STATEMENTS_ON = 0;

  private final Context context;
  private final FrontendState frontend;
  private final Session session;
  private final PreparedStatements prepared;
  private final boolean hasAttributes;
  private boolean multiStatements;
  private boolean closed;

  Commands(Context context, FrontendState frontend, Session session, Login.Admitted admitted) {
    this.context = context;
    this.frontend = frontend;
    this.session = session;
    this.hasAttributes = admitted.asks(Capability.QUERY_ATTRIBUTES);
    this.multiStatements = admitted.asks(Capability.MULTI_STATEMENTS);
    this.prepared =
        new PreparedStatements(context, session, frontend.map().limits(), hasAttributes);
  }

  int status() {
    return session.status();
  }

  /** Takes over what a reset leaves as it was. */
  void succeed(Commands earlier) {
    multiStatements = earlier.multiStatements;
  }

  /** Runs the command if it is one that has no reply, and says whether it was. */
  boolean runSilently(int command, PayloadReader in) {
    switch (command) {
      case CommandCode.STMT_CLOSE -> prepared.close(in);
      case CommandCode.STMT_SEND_LONG_DATA -> prepared.takeLongData(in);
      default -> {
        return false;
      }
    }
    return true;
  }

  /** Writes all of the reply but its end. */
  Future<Ok> run(int command, PayloadReader in, Reply reply) {
    frontend.countCommand();
    return switch (command) {
      case CommandCode.QUERY ->
          query(hasAttributes ? QueryAttributes.statementAfter(in) : in.rest(), reply);
      case CommandCode.STMT_PREPARE -> prepared.prepare(in.rest(), reply);
      case CommandCode.STMT_EXECUTE -> prepared.execute(in, reply);
      case CommandCode.STMT_FETCH -> prepared.fetch(in, reply);
      case CommandCode.STMT_RESET -> done(() -> prepared.reset(in));
      case CommandCode.INIT_DB -> done(() -> session.use(in.terminated()));
      case CommandCode.PING -> Future.succeededFuture(Ok.NOTHING);
      case CommandCode.STATISTICS -> done(() -> reply.text(frontend.statistics()));
      case CommandCode.SET_OPTION -> done(() -> setOption(in.fixed(2), reply));
      case CommandCode.PROCESS_KILL -> own("KILL " + in.wide(4));
      case CommandCode.FIELD_LIST ->
          session
              .preparation()
              .fields(in.terminatedBytes(), in.terminatedBytes())
              .compose(fields -> done(() -> reply.fields(fields)));
      default -> throw Errors.unsupported("protocol command " + command);
    };
  }

  /** Ends the session for another to follow it. Its row locks are free before that starts. */
  Future<Void> retire() {
    return own("ROLLBACK AND NO CHAIN").otherwiseEmpty().andThen(ignored -> close()).mapEmpty();
  }

  void close() {
    closed = true;
    prepared.closeAll();
    session.close();
  }

  private Future<Ok> query(byte[] sql, Reply reply) {
    if (!multiStatements) {
      return session.execute(sql, reply);
    }
    Promise<Ok> last = Promise.promise();
    runNext(new Script(sql), reply, last);
    return last.future();
  }

  /** As in MySQL, the first error ends the script. */
  private void runNext(Script script, Reply reply, Promise<Ok> last) {
    Steps.attempt(() -> session.execute(script.next(session.dialect()), reply))
        .onComplete(
            ok -> {
              if (closed || !script.hasNext()) {
                last.complete(ok);
                return;
              }
              reply.endOneOfSeveral(ok);
              // In a later turn, so that statements which need no server cannot hog the loop.
              Objects.requireNonNullElse(reply.congestion(), Future.succeededFuture())
                  .onComplete(ready -> context.runOnContext(turn -> runNext(script, reply, last)));
            },
            last::fail);
  }

  private void setOption(int option, Reply reply) {
    if (option > 1) {
      throw Errors.unsupported("the protocol option " + option);
    }
    multiStatements = option == MULTI_STATEMENTS_ON;
    reply.endWithEof();
  }

  private Future<Ok> own(String sql) {
    return session.execute(sql.getBytes(US_ASCII), RowSink.DISCARD);
  }

  private static Future<Ok> done(Runnable action) {
    action.run();
    return Future.succeededFuture(Ok.NOTHING);
  }
}
