package io.quire.protocol.sql.ddl;

import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;

/**
 * Finds out whether a stored program sets a variable that it has not declared. MySQL takes any such
 * name for a system variable.
 */
final class ProgramVariables {
  private static final Set<String> BEFORE_A_STATEMENT = Words.of("BEGIN THEN ELSE DO LOOP REPEAT");
  private static final Set<String> WITH_THEIR_OWN_SET =
      Words.of("UPDATE INSERT REPLACE SIGNAL RESIGNAL");
  private static final Set<String> STATEMENTS =
      Words.of(
          "DECLARE SET SELECT INSERT UPDATE DELETE REPLACE CALL IF WHILE SIGNAL RESIGNAL RETURN LEAVE ITERATE FETCH");
  private static final Set<String> DIRECTIONS = Words.of("IN OUT INOUT");
  private static final Set<String> NOT_VARIABLES = Words.of("CURSOR CONDITION HANDLER");
  private static final Set<String> WITHOUT_A_SCOPE = Words.of("IF CASE LOOP WHILE REPEAT");

  private final Tokens tokens;

  /**
   * For each open block, and first for the parameters. If unsure, a block is taken to have ended.
   */
  private final Deque<Set<String>> scopes = new ArrayDeque<>();

  private boolean setIsAClause;

  private ProgramVariables(Tokens tokens) {
    this.tokens = tokens;
  }

  /** Takes a CREATE statement, and the index at which its parameters or body start. */
  static boolean setsUndeclared(Tokens tokens, int from) {
    return new ProgramVariables(tokens).scan(from);
  }

  private boolean scan(int from) {
    scopes.push(new HashSet<>());
    if (tokens.is(from, "(")) {
      for (Span parameter : tokens.split(tokens.inside(from))) {
        scopes
            .element()
            .add(
                name(
                    parameter.from()
                        + (DIRECTIONS.contains(tokens.keyword(parameter.from())) ? 1 : 0)));
      }
    }
    for (int i = from; i < tokens.size(); i++) {
      String word = tokens.keyword(i);
      followScopes(i, word);
      if (tokens.is(i, ";") || tokens.is(i - 1, "EACH") || BEFORE_A_STATEMENT.contains(word)) {
        setIsAClause = false;
      }
      setIsAClause |= WITH_THEIR_OWN_SET.contains(word) && !tokens.is(i + 1, "(");
      if (word.equals("SET")
          && !setIsAClause
          && !tokens.is(i + 1, "(")
          && !tokens.is(i - 1, "CHARACTER")
          && !tokens.is(i - 1, "CHAR")
          && !hasOwnTargets(i + 1)) {
        return true;
      }
    }
    return false;
  }

  /** BEGIN and END are not reserved, so they are told from names by their neighbours. */
  private void followScopes(int index, String word) {
    if (word.equals("BEGIN") && opensBlock(index)) {
      scopes.push(new HashSet<>());
    } else if (word.equals("END")
        && tokens.is(index - 1, ";")
        && !WITHOUT_A_SCOPE.contains(tokens.keyword(index + 1))
        && scopes.size() > 1) {
      scopes.pop();
    } else if (word.equals("DECLARE") && !NOT_VARIABLES.contains(tokens.keyword(index + 2))) {
      for (int i = index; i == index || tokens.is(i, ","); i += 2) {
        scopes.element().add(name(i + 1));
      }
    }
  }

  /** Whether a statement follows, as none could follow a column or variable named {@code begin}. */
  private boolean opensBlock(int begin) {
    return STATEMENTS.contains(tokens.keyword(begin + 1)) && !setIsAClause;
  }

  private boolean hasOwnTargets(int from) {
    int end = from;
    while (end < tokens.size() && !tokens.is(end, ";")) {
      end = tokens.after(end);
    }
    for (Span assignment : tokens.split(new Span(from, end))) {
      int target = assignment.from();
      boolean assigns = tokens.is(target + 1, "=") || tokens.is(target + 1, ":=");
      if (tokens.kind(target) != TokenKind.USER_VARIABLE
          && !(name(target).equals("NEW") && tokens.is(target + 1, "."))
          && !(assigns && !tokens.is(target, "PASSWORD") && isDeclared(name(target)))) {
        return false;
      }
    }
    return true;
  }

  private boolean isDeclared(String name) {
    return !name.isEmpty() && scopes.stream().anyMatch(scope -> scope.contains(name));
  }

  private String name(int index) {
    return tokens.isName(index) ? tokens.name(index).toUpperCase(Locale.ROOT) : "";
  }
}
