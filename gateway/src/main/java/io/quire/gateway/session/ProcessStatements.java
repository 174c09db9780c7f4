package io.quire.gateway.session;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.gateway.session.Sessions.Verdict;
import io.quire.protocol.error.ClusterErrors;
import io.quire.protocol.error.Errors;
import io.quire.protocol.statement.Administration;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.router.config.User;
import io.quire.router.engine.Execution;
import io.quire.router.engine.OwnStatement;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** SHOW PROCESSLIST and KILL, over this gateway and its peers. */
public record ProcessStatements(Sessions sessions, Peers peers) implements OwnStatement {
  private static final int SHORT_TEXT = 100;
  private static final int FULL_TEXT = 4096;
  private static final int NULL_VALUE = 0xfb;

  @Override
  public @Nullable Future<Ok> run(
      Statement statement, User user, Execution execution, RowSink sink) {
    if (statement instanceof Administration.Kill kill) {
      return kill(kill, user, execution);
    }
    if (!(statement instanceof Administration.ShowProcessList show)) {
      return null;
    }
    Charset charset = statement.text().dialect().charset();
    int longest = show.full() ? FULL_TEXT : SHORT_TEXT;
    return Future.fromCompletionStage(peers.processes(user.name(), longest), execution.context())
        .map(
            others -> {
              sink.columns(columns());
              Stream.concat(
                      sessions.processes(user.name(), longest).stream(), others.values().stream())
                  .sorted(Comparator.comparingLong(Sessions.Listed::id))
                  .forEach(process -> sink.row(row(process, user, execution, charset)));
              for (String address : others.silent()) {
                String text =
                    "The gateway at " + address + " did not answer, so its connections are missing";
                execution.diagnostics().noteWarning("Warning", "1429", text.getBytes(UTF_8));
              }
              return Ok.withWarnings(others.silent().size());
            });
  }

  private Future<Ok> kill(Administration.Kill kill, User user, Execution execution) {
    boolean queryOnly = kill.queryOnly();
    long own = execution.resources().connectionId();
    long id = Objects.requireNonNullElse(kill.id(), own);
    Verdict here = sessions.kill(id, user.name(), queryOnly);
    if (id == own) {
      throw Errors.interrupted();
    }
    return here != Verdict.UNKNOWN
        ? Future.succeededFuture(reply(id, new Peers.Answers<>(List.of(here), List.of())))
        : Future.fromCompletionStage(peers.kill(id, user.name(), queryOnly), execution.context())
            .map(answers -> reply(id, answers));
  }

  private static Ok reply(long id, Peers.Answers<Verdict> answers) {
    if (answers.values().contains(Verdict.KILLED)) {
      return Ok.NOTHING;
    }
    if (answers.values().contains(Verdict.NOT_OWNER)) {
      throw Errors.notOwnClient(id);
    }
    throw answers.silent().isEmpty()
        ? Errors.unknownClient(id)
        : ClusterErrors.memberSilent(answers.silent().get(0));
  }

  private static List<byte[]> columns() {
    return List.of(
        ColumnDefinition.count("Id"),
        ColumnDefinition.text("User"),
        ColumnDefinition.text("Host"),
        ColumnDefinition.text("db"),
        ColumnDefinition.text("Command"),
        ColumnDefinition.number("Time"),
        ColumnDefinition.text("State"),
        ColumnDefinition.textOrNull("Info"));
  }

  private static byte[] row(
      Sessions.Listed process, User user, Execution execution, Charset charset) {
    String statement = process.statement();
    PayloadWriter out = new PayloadWriter();
    Stream.of(
            process.id(),
            user.name(),
            process.host(),
            execution.catalog().map().home().name(),
            statement == null ? "Sleep" : "Query",
            process.seconds(),
            statement == null ? "" : "executing")
        .forEach(value -> out.lengthEncodedBytes(value.toString().getBytes(charset)));
    return (statement == null
            ? out.fixed(1, NULL_VALUE)
            : out.lengthEncodedBytes(statement.getBytes(charset)))
        .build();
  }
}
