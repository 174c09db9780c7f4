package io.quire.protocol.sql;

import java.util.BitSet;
import java.util.Set;

/**
 * Follows the blocks of a stored program's body, whose semicolons do not end the statement. A
 * mistake here cuts a program short or joins two statements, and a server refuses either.
 */
final class CompoundStatementScanner {
  private static final Set<String> PROGRAMS = Words.of("PROCEDURE FUNCTION TRIGGER EVENT");
  private static final Set<String> OTHER_OBJECTS = Words.of("TABLE VIEW INDEX DATABASE SCHEMA");

  /** BEGIN and END are not reserved, so after these they are names. */
  private static final Set<String> BEFORE_A_NAME =
      Words.of(", = < > <= >= <> != + - * / SELECT SET DECLARE WHERE BY AS AND OR WHEN INTO");

  private enum Place {
    START,
    HEAD,
    PROGRAM,
    ELSEWHERE
  }

  private final BitSet cases = new BitSet();
  private Place place = Place.START;
  private String before = "";
  private String current = "";
  private int brackets;
  private int depth;
  private int whens;

  boolean isOpen() {
    return depth > 0;
  }

  /** Takes a word in capitals, a symbol, or the empty string for any other token. */
  void take(String token) {
    switch (place) {
      case START ->
          place = token.equals("CREATE") || token.equals("ALTER") ? Place.HEAD : Place.ELSEWHERE;
      case HEAD ->
          place =
              PROGRAMS.contains(token)
                  ? Place.PROGRAM
                  : OTHER_OBJECTS.contains(token) ? Place.ELSEWHERE : Place.HEAD;
      case PROGRAM -> {
        judge(token);
        before = current;
        current = token;
      }
      case ELSEWHERE -> {}
    }
  }

  /** Judges the current token, now that the one after it is known. */
  private void judge(String after) {
    brackets += current.equals("(") ? 1 : current.equals(")") ? -1 : 0;
    if (brackets > 0) {
      return;
    }
    boolean name = BEFORE_A_NAME.contains(before);
    switch (current) {
      case "BEGIN" -> openIf(!name);
      case "CASE", "LOOP", "WHILE" -> openIf(!before.equals("END"));
      case "REPEAT" -> openIf(!before.equals("END") && !after.equals("("));
      case "WHEN", "ELSEIF" -> whens++;
      // IF is also a function and part of IF EXISTS; only the statement has a THEN of its own.
      case "THEN" -> {
        openIf(whens == 0);
        whens = Math.max(0, whens - 1);
      }
      case "END" -> {
        boolean endsStatements = before.equals(";") || before.equals("BEGIN");
        if (depth > 0
            && (endsStatements || after.equals("REPEAT") || (cases.get(depth) && !name))) {
          depth--;
        }
      }
      default -> {}
    }
  }

  private void openIf(boolean opens) {
    if (opens) {
      cases.set(++depth, current.equals("CASE"));
    }
  }
}
