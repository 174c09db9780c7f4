package io.quire.gateway.prepared;

import io.quire.gateway.session.Session;
import io.quire.gateway.statement.Preparation;
import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.parameter.ParameterValue;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.router.backend.Signature;
import io.quire.router.config.ClientLimits;
import io.quire.router.config.Limits;
import io.quire.router.engine.SpillFile;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One client's prepared statements and cursors. Each command's reader stands after its code. */
public final class PreparedStatements {
  private static final int READ_ONLY_CURSOR = 1;
  private static final int PARAMETER_COUNT_AVAILABLE = 8;

  private final Context context;
  private final Session session;
  private final ClientLimits limits;
  private final long spillBytes;
  private final boolean hasAttributes;
  private final Map<Integer, PreparedStatement> statements = new HashMap<>();
  private final Map<Integer, RowCursor> cursors = new HashMap<>();
  private int lastId;
  private long preparedBytes;
  private long longDataBytes;

  /** With {@code hasAttributes}, the client has agreed to send query attributes. */
  public PreparedStatements(
      Context context, Session session, Limits limits, boolean hasAttributes) {
    this.context = context;
    this.session = session;
    this.limits = limits.client();
    this.spillBytes = limits.spillBytes();
    this.hasAttributes = hasAttributes;
  }

  public Future<Ok> prepare(byte[] sql, StatementReply reply) {
    return Steps.attempt(
            () -> {
              if (statements.size() >= limits.preparedStatements()) {
                throw ProtocolErrors.tooManyStatements(limits.preparedStatements());
              }
              Statement statement = session.parse(sql);
              Preparation preparation = session.preparation();
              return preparation
                  .signature(statement)
                  .map(
                      signature ->
                          keep(
                              new PreparedStatement(
                                  statement, signature, preparation.keep(statement, signature)),
                              signature,
                              reply));
            })
        .recover(failure -> session.refuse(sql, failure));
  }

  public Future<Ok> execute(PayloadReader in, StatementReply reply) {
    int id = in.fixed(4);
    PreparedStatement statement = find(id, "execute");
    int flags = in.fixed(1);
    in.skip(4);
    int parameters = statement.template().parameters();
    List<ParameterValue> values;
    byte[] relayed = null;
    try {
      long count = count(parameters, flags, in);
      if (statement.isCall()) {
        byte[] sent = in.rest();
        values = statement.bindings().read(new PayloadReader(sent), count, hasAttributes);
        relayed =
            statement.bindings().relay(new PayloadReader(sent), count, parameters, hasAttributes);
      } else {
        values = statement.bindings().read(in, count, hasAttributes);
      }
    } finally {
      reset(id, statement);
    }
    if (relayed != null) {
      return statement.call(session, relayed, values.size() > parameters, reply);
    }
    Future<byte[]> filled = session.preparation().fill(statement.text(), values);
    return filled.succeeded()
        ? run(id, flags, filled.result(), values, reply)
        : filled.compose(sql -> run(id, flags, sql, values, reply));
  }

  private Future<Ok> run(
      int id, int flags, byte[] sql, List<ParameterValue> values, StatementReply reply) {
    PreparedStatement statement = find(id, "execute");
    if (values.size() > statement.template().parameters()) {
      QueryAttributes.requireUnread(sql);
    }
    if ((flags & READ_ONLY_CURSOR) == 0) {
      return statement.run(session, sql, values, reply);
    }
    if (cursors.size() >= limits.openCursors()) {
      throw ProtocolErrors.tooManyCursors(limits.openCursors());
    }
    RowCursor cursor = new RowCursor(new SpillFile(context, spillBytes));
    cursors.put(id, cursor);
    return statement
        .run(session, sql, values, cursor)
        .andThen(
            result -> {
              if (result.failed() || cursor.definitions().isEmpty() || !cursors.containsKey(id)) {
                cursors.remove(id);
                cursor.close();
              }
              // Also before an error, as MySQL does: only then does Connector/J report a timeout.
              if (!cursor.definitions().isEmpty()) {
                reply.cursorOpened(cursor.definitions());
              }
            });
  }

  public Future<Ok> fetch(PayloadReader in, StatementReply reply) {
    int id = in.fixed(4);
    find(id, "fetch");
    RowCursor cursor = cursors.get(id);
    if (cursor == null) {
      throw ProtocolErrors.noOpenCursor(id);
    }
    return cursor
        .fetch(in.wide(4), reply)
        .andThen(
            all -> {
              if (all.failed() || all.result()) {
                closeCursor(id);
              }
            })
        .map(
            all -> {
              reply.fetched(all);
              return Ok.NOTHING;
            });
  }

  /** Has no reply. */
  public void takeLongData(PayloadReader in) {
    PreparedStatement statement = statements.get(in.fixed(4));
    if (statement == null) {
      return;
    }
    int parameter = in.fixed(2);
    byte[] part = in.rest();
    Bindings bindings = statement.bindings();
    long others = longDataBytes - bindings.longDataBytes();
    if (parameter >= statement.template().parameters()) {
      bindings.refuse(ProtocolErrors.wrongArguments("long data was sent for no parameter"));
    } else if (longDataBytes + part.length > limits.longDataBytes()) {
      bindings.refuse(ProtocolErrors.tooMuchLongData(limits.longDataBytes()));
    } else {
      bindings.append(parameter, part);
    }
    longDataBytes = others + bindings.longDataBytes();
  }

  public void reset(PayloadReader in) {
    int id = in.fixed(4);
    reset(id, find(id, "reset"));
  }

  /** Has no reply. */
  public void close(PayloadReader in) {
    int id = in.fixed(4);
    PreparedStatement statement = statements.remove(id);
    if (statement != null) {
      reset(id, statement);
      preparedBytes -= statement.template().weight();
    }
  }

  /** The session has ended. */
  public void closeAll() {
    List.copyOf(cursors.keySet()).forEach(this::closeCursor);
  }

  private Ok keep(PreparedStatement statement, Signature signature, StatementReply reply) {
    if (preparedBytes + statement.template().weight() > limits.preparedBytes()) {
      throw ProtocolErrors.tooMuchPrepared(limits.preparedBytes());
    }
    preparedBytes += statement.template().weight();
    do {
      lastId = lastId % Integer.MAX_VALUE + 1;
    } while (statements.putIfAbsent(lastId, statement) != null);
    reply.prepared(lastId, signature);
    return Ok.NOTHING;
  }

  /** The number of parameters, and of any attributes after them. */
  private long count(int parameters, int flags, PayloadReader in) {
    boolean counted = hasAttributes && (parameters > 0 || (flags & PARAMETER_COUNT_AVAILABLE) != 0);
    long count = counted && in.hasMore() ? in.lengthEncoded() : parameters;
    if (count < parameters) {
      throw ProtocolErrors.wrongArguments("there are too few parameters");
    }
    return count;
  }

  private void reset(int id, PreparedStatement statement) {
    longDataBytes -= statement.bindings().longDataBytes();
    statement.bindings().clear();
    closeCursor(id);
  }

  private void closeCursor(int id) {
    RowCursor cursor = cursors.remove(id);
    if (cursor != null) {
      cursor.close();
    }
  }

  private PreparedStatement find(int id, String command) {
    PreparedStatement statement = statements.get(id);
    if (statement == null) {
      throw ProtocolErrors.unknownStatement(id, command);
    }
    return statement;
  }
}
