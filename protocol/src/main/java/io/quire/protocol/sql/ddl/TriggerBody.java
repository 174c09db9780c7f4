package io.quire.protocol.sql.ddl;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Identifier;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a trigger does with its row. It may report a use that is none, but never misses one. Names
 * are in lower case.
 *
 * @param span its statement, without FOR EACH ROW and any FOLLOWS or PRECEDES
 * @param neighbour the trigger that it follows or precedes
 * @param newColumns those of NEW that it names
 * @param assigned those of them that it may set
 * @param queries the FROM, INSERT and so on of whatever may use a table
 */
public record TriggerBody(
    Span span,
    @Nullable Identifier neighbour,
    Set<String> newColumns,
    Set<String> assigned,
    List<Span> queries) {
  private static final Set<String> WITH_A_FROM = Words.of("EXTRACT TRIM SUBSTRING SUBSTR MID");

  /** Takes all that follows the trigger's table. */
  public static TriggerBody parse(Tokens tokens, Span rest) {
    Cursor in = new Cursor(tokens, rest.from());
    in.expect("FOR", "EACH", "ROW");
    Identifier neighbour =
        in.accept("FOLLOWS") || in.accept("PRECEDES") ? neighbour(tokens, in) : null;
    Span span = in.rest();
    Set<String> named = new HashSet<>();
    Set<String> assigned = new HashSet<>();
    List<Span> queries = new ArrayList<>();
    Deque<Integer> brackets = new ArrayDeque<>();
    boolean inCall = false;
    for (int i = span.from(); i < span.to(); i++) {
      inCall = tokens.is(i, "CALL") || (inCall && !tokens.is(i, ";"));
      if (tokens.is(i, "(")) {
        brackets.push(i);
      } else if (tokens.is(i, ")")) {
        brackets.poll();
      } else if (isNewColumn(tokens, i)) {
        String column = tokens.name(i + 2).toLowerCase(Locale.ROOT);
        named.add(column);
        // A procedure may take it as an OUT parameter.
        if (inCall || (brackets.isEmpty() && isTarget(tokens, i))) {
          assigned.add(column);
        }
      } else if (usesTable(tokens, i, brackets.peek())) {
        queries.add(Span.at(i));
      }
    }
    return new TriggerBody(
        span, neighbour, Set.copyOf(named), Set.copyOf(assigned), List.copyOf(queries));
  }

  /** It may be written as a string. */
  private static Identifier neighbour(Tokens tokens, Cursor in) {
    int at = in.at();
    if (in.atEnd()) {
      throw in.unexpected();
    }
    in.skipTo(at + 1);
    return new Identifier(tokens.name(at), Span.at(at));
  }

  private static boolean isNewColumn(Tokens tokens, int i) {
    return tokens.isName(i)
        && tokens.name(i).equalsIgnoreCase("NEW")
        && tokens.is(i + 1, ".")
        && tokens.isName(i + 2);
  }

  private static boolean isTarget(Tokens tokens, int i) {
    return tokens.is(i + 3, ":=")
        || (tokens.is(i + 3, "=") && (tokens.is(i - 1, "SET") || tokens.is(i - 1, ",")));
  }

  private static boolean usesTable(Tokens tokens, int i, @Nullable Integer bracket) {
    return switch (tokens.keyword(i)) {
      case "FROM" -> bracket == null || !WITH_A_FROM.contains(tokens.function(bracket - 1));
      // Both are also string functions.
      case "INSERT", "REPLACE" -> !tokens.is(i + 1, "(");
      case "UPDATE", "DELETE", "TABLE", "CALL" -> true;
      default -> false;
    };
  }
}
