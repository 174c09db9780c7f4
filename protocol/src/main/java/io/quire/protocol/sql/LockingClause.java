package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * FOR UPDATE, FOR SHARE or LOCK IN SHARE MODE.
 *
 * @param tables the names after OF, or none if it locks all tables of its block
 */
public record LockingClause(
    Span span, Mode mode, List<String> tables, boolean noWait, boolean skipLocked) {
  /** Which lock it takes. MariaDB knows only one of the two ways to ask for a shared one. */
  public enum Mode {
    FOR_UPDATE,
    FOR_SHARE,
    LOCK_IN_SHARE_MODE;

    public String sql() {
      return name().replace('_', ' ');
    }
  }

  static List<LockingClause> in(Tokens tokens, Span span) {
    return IntStream.range(span.from(), span.to())
        .filter(i -> QueryBlock.startsLock(tokens, i))
        .mapToObj(i -> parse(tokens, i))
        .toList();
  }

  private static LockingClause parse(Tokens tokens, int from) {
    Mode mode =
        tokens.is(from, "LOCK")
            ? Mode.LOCK_IN_SHARE_MODE
            : tokens.is(from + 1, "UPDATE") ? Mode.FOR_UPDATE : Mode.FOR_SHARE;
    Cursor in = new Cursor(tokens, from + (mode == Mode.LOCK_IN_SHARE_MODE ? 4 : 2));
    List<String> tables = new ArrayList<>();
    for (boolean more = in.accept("OF"); more; more = in.accept(",")) {
      tables.add(in.tableName().name());
    }
    boolean noWait = in.accept("NOWAIT");
    boolean skipLocked = in.accept("SKIP", "LOCKED");
    return new LockingClause(
        new Span(from, in.at()), mode, List.copyOf(tables), noWait, skipLocked);
  }
}
