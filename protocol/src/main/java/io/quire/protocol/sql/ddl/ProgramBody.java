package io.quire.protocol.sql.ddl;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * What a stored program's parameters and body use. This needs no grammar of compound statements: it
 * may report a use that is none, but never misses one.
 *
 * @param commands the first word of each statement that does more than read and write rows, set
 *     variables and control the program's flow
 * @param mildCommands those of them that only make temporary tables, drop or empty tables, or
 *     control transactions
 * @param calledProcedures what CALL names
 * @param writes whether it changes or locks rows for writing
 */
public record ProgramBody(
    Span span,
    List<Span> commands,
    List<Span> mildCommands,
    List<TableName> calledProcedures,
    boolean writes,
    boolean setsSystemVariable) {
  private static final Set<String> COMMANDS =
      Words.of(
          "PREPARE EXECUTE GLOBAL PERSIST PERSIST_ONLY GRANT REVOKE FLUSH RESET SHUTDOWN RESTART INSTALL UNINSTALL SHOW CREATE ALTER DROP"
              + " TRUNCATE RENAME ANALYZE OPTIMIZE REPAIR CHECK CHECKSUM LOAD UNLOCK COMMIT ROLLBACK START STOP CHANGE PURGE XA SAVEPOINT BINLOG"
              + " CLONE IMPORT CACHE DESCRIBE EXPLAIN SONAME HELP");

  static ProgramBody parse(Tokens tokens, Span span) {
    List<Span> commands = new ArrayList<>();
    List<TableName> called = new ArrayList<>();
    boolean writes = false;
    for (int i = span.from(); i < span.to(); i++) {
      if (startsCommand(tokens, i)) {
        commands.add(Span.at(i));
      } else if (tokens.is(i, "CALL")) {
        called.add(new Cursor(tokens, i + 1).tableName());
      }
      writes |= Words.WRITES.contains(tokens.keyword(i));
    }
    return new ProgramBody(
        span,
        List.copyOf(commands),
        commands.stream().filter(command -> isMild(tokens, command.from())).toList(),
        List.copyOf(called),
        writes,
        ProgramVariables.setsUndeclared(tokens, span.from()));
  }

  private static boolean isMild(Tokens tokens, int i) {
    return switch (tokens.keyword(i)) {
      case "COMMIT", "ROLLBACK", "SAVEPOINT", "TRUNCATE" -> true;
      case "START" -> tokens.is(i + 1, "TRANSACTION");
      case "CREATE" -> tokens.is(i + 1, "TEMPORARY");
      case "DROP" -> tokens.is(i + 1, "TEMPORARY") || tokens.is(i + 1, "TABLE");
      default -> false;
    };
  }

  private static boolean startsCommand(Tokens tokens, int i) {
    String word = tokens.keyword(i);
    return switch (word) {
      case "KILL" -> true;
      case "DESC" -> !followsBy(tokens, i);
      case "HANDLER" -> !tokens.is(i + 1, "FOR");
      case "LOCK" -> !tokens.is(i + 1, "IN");
      // Before any other symbol it is a column or a function.
      default ->
          COMMANDS.contains(word)
              && (tokens.kind(i + 1) != TokenKind.SYMBOL || tokens.is(i + 1, ";"));
    };
  }

  /**
   * Whether the statement has a BY before this token, so that DESC is an order and not DESCRIBE.
   */
  private static boolean followsBy(Tokens tokens, int index) {
    int i = index - 1;
    while (i > 0 && !tokens.is(i, ";") && !tokens.is(i, "BY") && !tokens.is(i, "DESC")) {
      i--;
    }
    return i > 0 && !tokens.is(i, ";");
  }
}
