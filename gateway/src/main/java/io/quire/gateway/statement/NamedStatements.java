package io.quire.gateway.statement;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/** PREPARE, EXECUTE and DEALLOCATE. The text stays here, and each run passes every guard anew. */
public final class NamedStatements {
  public static final Set<String> VERBS = Words.of("PREPARE EXECUTE DEALLOCATE");

  private static final int MOST_BYTES = 1 << 22;
  private static final int OVERHEAD_BYTES = 256;

  private static final class Text {
    final byte[] sql;
    final Dialect dialect;
    final PreparedText prepared;

    Text(Tokens statement, PreparedText prepared) {
      this.sql = statement.sql();
      this.dialect = statement.dialect();
      this.prepared = prepared;
    }
  }

  private final SessionState state;
  private final Map<String, Text> texts = new HashMap<>();

  public NamedStatements(SessionState state) {
    this.state = state;
  }

  /** Takes what runs a statement's text as if the client had sent it. */
  public Future<Ok> run(Tokens tokens, Execution execution, Function<Tokens, Future<Ok>> runner) {
    Cursor in = new Cursor(tokens, 1);
    if (tokens.is(0, "PREPARE")) {
      return prepare(tokens, in, execution);
    }
    boolean executes = tokens.is(0, "EXECUTE");
    if (!executes) {
      in.expect("PREPARE");
    }
    String name = in.name();
    List<Span> arguments = executes && in.accept("USING") ? tokens.split(in.rest()) : List.of();
    in.expectEnd();
    String key = name.toLowerCase(Locale.ROOT);
    Text text = executes ? texts.get(key) : texts.remove(key);
    if (text == null) {
      throw Errors.unknownStatement(name, executes ? "EXECUTE" : "DEALLOCATE PREPARE");
    }
    if (!executes) {
      return Future.succeededFuture(Ok.NOTHING);
    }
    return new Arguments(execution)
        .of(variables(tokens, arguments, text.prepared.template().parameters()))
        .compose(values -> text.prepared.fill(values, state, execution))
        .compose(sql -> runner.apply(Lexer.lex(sql, tokens.dialect())));
  }

  /** The statement that an EXECUTE would run, or else the statement itself. */
  public Tokens subjectOf(Tokens tokens) {
    Text text =
        tokens.is(0, "EXECUTE") && tokens.isName(1)
            ? texts.get(tokens.name(1).toLowerCase(Locale.ROOT))
            : null;
    return text == null ? tokens : Lexer.lex(text.sql, text.dialect);
  }

  private Future<Ok> prepare(Tokens tokens, Cursor in, Execution execution) {
    String key = in.name().toLowerCase(Locale.ROOT);
    in.expect("FROM");
    Span source = in.rest();
    if (source.size() != 1
        || !(tokens.kind(source.from()) == TokenKind.STRING
            || tokens.kind(source.from()) == TokenKind.USER_VARIABLE)) {
      throw new Cursor(tokens, source.from()).unexpected();
    }
    texts.remove(key);
    String charset = state.settings().variables().get("character_set_client");
    byte[] read =
        new SqlBuilder(tokens)
            .add("SELECT CAST(CONVERT(IFNULL(")
            .add(source)
            .add(", 'NULL') USING " + charset + ") AS BINARY) LIMIT 1")
            .build();
    return execution
        .transactions()
        .onHome(
            execution.settings(),
            home ->
                home.rows(read)
                    .compose(
                        rows -> keep(key, requireNonNull(rows.get(0).bytes(0)), home, execution)));
  }

  private Future<Ok> keep(String key, byte[] text, Connection home, Execution execution) {
    if (texts.values().stream()
                .mapToLong(each -> each.prepared.template().weight() + OVERHEAD_BYTES)
                .sum()
            + text.length
        > MOST_BYTES) {
      throw Errors.overLimit(
          MOST_BYTES + " bytes in a client's named statements", "DEALLOCATE some.");
    }
    Tokens statement = Lexer.lex(text, state.dialect());
    InformationSchema.checkQuery(statement, execution.catalog());
    long version = state.sessions().schemaVersion(execution.catalog());
    return home.describe(statement.sql())
        .map(
            signature -> {
              texts.put(key, new Text(statement, new PreparedText(statement, signature, version)));
              return new Ok(0, 0, 0, 0, "Statement prepared");
            });
  }

  private static List<String> variables(Tokens execute, List<Span> arguments, int wanted) {
    if (arguments.stream()
        .anyMatch(
            each -> each.size() != 1 || execute.kind(each.from()) != TokenKind.USER_VARIABLE)) {
      throw new Cursor(execute, arguments.get(0).from()).unexpected();
    }
    if (arguments.size() != wanted) {
      throw Errors.wrongArguments("EXECUTE");
    }
    return arguments.stream().map(each -> UserVariables.name(execute, each.from())).toList();
  }
}
