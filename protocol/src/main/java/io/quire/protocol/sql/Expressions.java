package io.quire.protocol.sql;

import io.quire.protocol.sql.Expression.Use;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Finds the conjuncts, columns and aggregates of an {@link Expression}. */
final class Expressions {
  /** Reserved words that an operand may follow where an operand could stand. */
  private static final Set<String> PREFIXES =
      Words.of(
          "SELECT NOT CASE WHEN INTERVAL BINARY DISTINCT ALL LEADING TRAILING BOTH FROM IN LIKE BETWEEN REGEXP RLIKE BY");

  private static final Set<String> BEFORE_OTHER_NAMES =
      Words.of("COLLATE USING AS SET CHARSET OVER IS");
  private static final Set<String> TYPED_STRINGS = Words.of("DATE TIME TIMESTAMP N");
  private static final Set<String> TAKE_A_UNIT =
      Words.of("EXTRACT TIMESTAMPDIFF TIMESTAMPADD GET_FORMAT");
  private static final Set<String> POSTFIXES = Words.of("END ASC DESC");

  private Expressions() {}

  /** The parts of a condition that must all hold. */
  static List<Span> conjuncts(Tokens tokens, Span condition) {
    if (condition.isEmpty()) {
      return List.of();
    }
    if (tokens.is(condition.from(), "(")
        && tokens.after(condition.from()) == condition.to()
        && !tokens.is(condition.from() + 1, "SELECT")
        && !tokens.is(condition.from() + 1, "WITH")) {
      return conjuncts(tokens, tokens.inside(condition.from()));
    }
    List<Span> parts = new ArrayList<>();
    int from = condition.from();
    int cases = 0;
    int betweens = 0;
    for (int i = from; i < condition.to(); i = tokens.after(i)) {
      if (tokens.is(i, "CASE")
          || (cases > 0 && tokens.is(i, "END") && !expectsOperand(tokens, i))) {
        cases += tokens.is(i, "CASE") ? 1 : -1;
      } else if (cases == 0 && bindsLooserThanAnd(tokens, i)) {
        return List.of(condition);
      } else if (cases == 0 && tokens.is(i, "BETWEEN")) {
        betweens++;
      } else if (cases == 0 && (tokens.is(i, "AND") || tokens.is(i, "&&")) && betweens-- == 0) {
        betweens = 0;
        parts.addAll(conjuncts(tokens, new Span(from, i)));
        from = i + 1;
      }
    }
    if (from == condition.from() || cases > 0) {
      return List.of(condition);
    }
    parts.addAll(conjuncts(tokens, new Span(from, condition.to())));
    return parts;
  }

  /** The columns and aliases in expressions. A rare keyword may be taken for one. */
  static List<Use> uses(Tokens tokens, Span span) {
    List<Use> uses = new ArrayList<>();
    boolean afterOperand = false;
    for (int i = span.from(); i < span.to(); i++) {
      String word = tokens.keyword(i);
      if (!tokens.isName(i)) {
        afterOperand = tokens.kind(i) != TokenKind.SYMBOL || tokens.is(i, ")");
      } else if (tokens.is(i + 1, ".")) {
        int from = i;
        i += tokens.is(i + 3, ".") ? 4 : 2;
        if (tokens.isName(i) && !tokens.is(i + 1, "(")) {
          uses.add(
              new Use(new ColumnName(tokens.name(i - 2), tokens.name(i)), new Span(from, i + 1)));
        }
        afterOperand = true;
      } else if (afterOperand
          && (word.equals("IN") || word.equals("WITH"))
          && FullTextSearch.modifierLength(tokens, i) > 0) {
        i += FullTextSearch.modifierLength(tokens, i) - 1;
      } else if (afterOperand && !word.isEmpty()) {
        afterOperand = POSTFIXES.contains(word) || Words.TIME_UNITS.contains(word);
      } else {
        afterOperand = !PREFIXES.contains(word);
        ColumnName name = ColumnName.parse(tokens, Span.at(i));
        if (afterOperand && name != null && !namesSomethingElse(tokens, i)) {
          uses.add(new Use(name, Span.at(i)));
        }
      }
    }
    return uses;
  }

  /**
   * The calls of aggregate functions that have no OVER, from their names to their brackets' ends.
   */
  static List<Span> aggregates(Tokens tokens, Span span) {
    List<Span> calls = new ArrayList<>();
    for (int i = span.from(); i < span.to(); i++) {
      if (Words.AGGREGATES.contains(tokens.function(i))
          && !tokens.is(i - 1, ".")
          && !tokens.is(tokens.after(i + 1), "OVER")) {
        calls.add(new Span(i, tokens.after(i + 1)));
        i = tokens.after(i + 1) - 1;
      }
    }
    return calls;
  }

  private static boolean namesSomethingElse(Tokens tokens, int i) {
    String word = tokens.keyword(i);
    boolean beforeLiteral =
        tokens.kind(i + 1) == TokenKind.STRING || tokens.kind(i + 1) == TokenKind.BINARY;
    return tokens.is(i + 1, "(")
        || BEFORE_OTHER_NAMES.contains(tokens.keyword(i - 1))
        || (beforeLiteral && (TYPED_STRINGS.contains(word) || word.startsWith("_")))
        || TAKE_A_UNIT.contains(tokens.function(i - 2));
  }

  /** END is no reserved word, so it may also be a column. */
  private static boolean expectsOperand(Tokens tokens, int i) {
    return tokens.kind(i - 1) == TokenKind.SYMBOL
        ? !tokens.is(i - 1, ")")
        : Words.OPERATORS.contains(tokens.keyword(i - 1));
  }

  private static boolean bindsLooserThanAnd(Tokens tokens, int i) {
    if (tokens.is(i, "INTERVAL")) {
      // Its amount is a whole expression, which an AND need not end.
      int amount = tokens.is(i + 1, "-") ? i + 2 : i + 1;
      return !Words.TIME_UNITS.contains(tokens.keyword(tokens.after(amount)));
    }
    return tokens.is(i, "OR")
        || tokens.is(i, "XOR")
        || tokens.is(i, ":=")
        || tokens.is(i, ",")
        || (tokens.is(i, "||") && !tokens.dialect().pipesAsConcat());
  }
}
