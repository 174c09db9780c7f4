package io.quire.protocol.sql;

import io.quire.protocol.error.SqlError;
import java.util.Arrays;

/**
 * The statements of one packet. They are cut off one at a time, since each may change the dialect
 * in which the next is read.
 */
public final class Script {
  private final byte[] sql;
  private final int end;
  private int at;

  public Script(byte[] sql) {
    this.sql = sql;
    int last = sql.length;
    while (last > 0 && (sql[last - 1] == ';' || Lexer.isBlank(sql[last - 1]))) {
      last--;
    }
    this.end = last;
  }

  /** Even an empty packet holds one statement. */
  public boolean hasNext() {
    return at <= end;
  }

  public byte[] next(Dialect dialect) {
    int from = at;
    int to = hasSemicolon(from) ? endOfStatement(from, dialect) : end;
    at = to + 1;
    while (at < end && Lexer.isBlank(sql[at])) {
      at++;
    }
    return from == 0 && to == end ? sql : Arrays.copyOfRange(sql, from, to < end ? to : sql.length);
  }

  private boolean hasSemicolon(int from) {
    int i = from;
    while (i < end && sql[i] != ';') {
      i++;
    }
    return i < end;
  }

  private int endOfStatement(int from, Dialect dialect) {
    Lexer lexer = Lexer.from(sql, from, dialect);
    CompoundStatementScanner blocks = new CompoundStatementScanner();
    try {
      for (String token = lexer.nextToken(); token != null; token = lexer.nextToken()) {
        blocks.take(token);
        if (token.equals(";") && !blocks.isOpen()) {
          return Math.min(lexer.position() - 1, end);
        }
      }
    } catch (SqlError unreadable) {
      // Running the rest as one statement gives this error its turn and MySQL's wording.
      return end;
    }
    return end;
  }
}
