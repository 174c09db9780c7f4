package io.quire.protocol.statement;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.sql.ddl.DdlParser;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds a statement's verb, and hands the rest to the parser of its kind. */
final class StatementParser {
  /** FOR is here so that a query with no SELECT outside brackets is not taken for an UPDATE. */
  private static final Set<String> AFTER_WITH = Words.of("SELECT UPDATE DELETE FOR");

  private static final Map<String, Verb> VERBS =
      Stream.of(Verb.values()).collect(Collectors.toUnmodifiableMap(Verb::name, verb -> verb));

  private StatementParser() {}

  static Statement parse(Tokens text) {
    int at = text.is(0, "WITH") ? text.find(text.all(), AFTER_WITH) : 0;
    Verb verb = verb(text, at);
    try {
      return parse(text, verb, new Cursor(text, at + 1));
    } catch (SqlError error) {
      return new Unsupported(text, verb, error);
    }
  }

  private static Verb verb(Tokens text, int at) {
    String word = text.keyword(at);
    return switch (word) {
      case "TABLE", "VALUES" -> Verb.SELECT;
      case "START" -> Verb.BEGIN;
      case "DROP" -> text.is(1, "PREPARE") ? Verb.DEALLOCATE : Verb.DROP;
      case "EXPLAIN", "DESCRIBE", "DESC" ->
          Explain.explainsStatement(text) ? Verb.EXPLAIN : Verb.DESCRIBE;
      case "", "FOR" -> at > 0 || text.is(0, "(") ? Verb.SELECT : Verb.OTHER;
      default -> VERBS.getOrDefault(word, Verb.OTHER);
    };
  }

  /** The cursor stands after the verb. */
  private static Statement parse(Tokens text, Verb verb, Cursor in) {
    return switch (verb) {
      case SELECT, DO -> new QueryStatement(text, verb);
      case INSERT, REPLACE, UPDATE, DELETE ->
          new WriteStatement(text, verb, new Span(0, in.at() - 1));
      case LOAD -> new LoadDataStatement(text);
      case CREATE, ALTER, DROP, TRUNCATE, RENAME, ANALYZE, OPTIMIZE ->
          new DefinitionStatement(text, verb, DdlParser.parse(text));
      case CHECK, CHECKSUM -> CheckTables.parse(text, verb, in);
      case CALL -> new CallProcedure(text, in.tableName());
      case SET -> set(text, in);
      case SHOW -> new ShowParser(text, in).parse();
      case DESCRIBE -> new Describe(text, in.tableName());
      case EXPLAIN -> Explain.parse(text, in);
      case BEGIN -> new TransactionParser(text, in).begin();
      case COMMIT, ROLLBACK -> new TransactionParser(text, in).end(verb);
      case SAVEPOINT, RELEASE -> new TransactionParser(text, in).savepoint(verb);
      case LOCK -> LockTables.parse(text, in);
      case UNLOCK -> UnlockTables.parse(text, in);
      case PREPARE -> Prepare.parse(text, in);
      case EXECUTE -> Execute.parse(text, in);
      case DEALLOCATE -> Deallocate.parse(text, in);
      case USE -> Use.parse(text, in);
      case KILL -> kill(text, in);
      case RELOAD, REFRESH, OTHER -> other(text);
    };
  }

  private static Statement set(Tokens text, Cursor in) {
    boolean session = in.accept("SESSION") || in.accept("LOCAL");
    return in.accept("TRANSACTION")
        ? new TransactionParser(text, in).characteristics(session)
        : SetVariables.parse(text);
  }

  private static Statement kill(Tokens text, Cursor in) {
    boolean queryOnly = !in.accept("CONNECTION") && in.accept("QUERY");
    Long id = in.accept("CONNECTION_ID", "(", ")") ? null : Long.valueOf(in.rowCount());
    in.expectEnd();
    return new Administration.Kill(text, queryOnly, id);
  }

  private static Statement other(Tokens text) {
    Cursor in = new Cursor(text, 0);
    if (in.atEnd()) {
      return new EmptyStatement(text);
    }
    if (in.accept("REFRESH", "LISTING")) {
      return new Administration.RefreshListing(text, in.lastName());
    }
    in.expect("RELOAD", "QUIRE", "MAP");
    in.expectEnd();
    return new Administration.ReloadMap(text);
  }
}
