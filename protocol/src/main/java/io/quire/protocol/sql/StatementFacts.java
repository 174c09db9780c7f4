package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a statement uses at any depth, found in one pass. This needs no grammar, so it also holds
 * for statements that only MySQL can parse. It may report a use that is none, but never misses one.
 */
public final class StatementFacts {
  /** The last two are MariaDB's. */
  private static final Set<String> NEED_NO_BRACKETS =
      Words.of("CURRENT_USER CURRENT_ROLE SYSDATE ROWNUM");

  private static final Set<String> ARITHMETIC = Words.of("+ - * / %");

  private enum Feature {
    WRITE,
    ASSIGNMENT,
    CLOCK,
    PLACEHOLDER,
    SEMICOLON,
    INTO,
    ORDER_BY,
    CALC_FOUND_ROWS,
    LOCKING_READ,
    SKIP_LOCKED,
    IGNORE,
    ON_DUPLICATE_KEY
  }

  private final Tokens tokens;
  private final Set<Feature> features;
  private final List<Call> calls;
  private final List<VariableUse> variables;
  private final List<Span> queryStarts;
  private final List<Span> fileOutputs;
  private final List<Identifier> bareCalls;
  private @Nullable StatementFacts first;

  // Filled in on demand. Threads that race here store equal, immutable lists.
  private @Nullable List<TableName> tables;
  private @Nullable List<Identifier> identifiers;

  StatementFacts(Tokens tokens) {
    this.tokens = tokens;
    this.features = EnumSet.noneOf(Feature.class);
    List<Call> calls = new ArrayList<>();
    List<VariableUse> variables = new ArrayList<>();
    List<Span> queryStarts = new ArrayList<>();
    List<Span> fileOutputs = new ArrayList<>();
    List<Identifier> bareCalls = new ArrayList<>();
    for (int i = 0; i < tokens.size(); i++) {
      TokenKind kind = tokens.kind(i);
      if (kind == TokenKind.SYMBOL) {
        noteSymbol(i);
      } else if (kind == TokenKind.USER_VARIABLE || kind == TokenKind.SYSTEM_VARIABLE) {
        variables.add(
            new VariableUse(Span.at(i), kind == TokenKind.SYSTEM_VARIABLE, tokens.is(i + 1, ":=")));
      } else if (tokens.isName(i)) {
        String word = tokens.keyword(i);
        switch (word) {
          case "SELECT", "TABLE" -> queryStarts.add(Span.at(i));
          case "OUTFILE", "DUMPFILE" -> fileOutputs.add(Span.at(i));
          default -> noteWord(i, word);
        }
        if (tokens.is(i + 1, "(")) {
          calls.add(Call.at(tokens, i));
        } else if (Words.CLOCK.contains(word)
            || NEED_NO_BRACKETS.contains(word)
            || (word.equals("VALUE") && tokens.is(i + 1, "FOR"))) {
          bareCalls.add(new Identifier(word, Span.at(i)));
        }
      }
    }
    this.calls = List.copyOf(calls);
    this.variables = List.copyOf(variables);
    this.queryStarts = List.copyOf(queryStarts);
    this.fileOutputs = List.copyOf(fileOutputs);
    this.bareCalls = List.copyOf(bareCalls);
  }

  /** Takes those of a statement that differs only in constants. */
  StatementFacts(Tokens tokens, StatementFacts first) {
    this.tokens = tokens;
    this.first = first;
    this.features = first.features;
    List<Call> own = new ArrayList<>(first.calls.size());
    for (Call call : first.calls) {
      own.add(new Call(tokens, call.name(), call.database(), call.span()));
    }
    this.calls = List.copyOf(own);
    this.variables = first.variables;
    this.queryStarts = first.queryStarts;
    this.fileOutputs = first.fileOutputs;
    this.bareCalls = first.bareCalls;
  }

  private void noteSymbol(int i) {
    note(Feature.ASSIGNMENT, tokens.is(i, ":="));
    note(Feature.PLACEHOLDER, tokens.is(i, "?"));
    note(Feature.SEMICOLON, tokens.is(i, ";"));
  }

  private void noteWord(int i, String word) {
    switch (word) {
      // Both are also string functions.
      case "INSERT", "REPLACE" ->
          note(Feature.WRITE, !tokens.is(i - 1, "FOR") && !tokens.is(i + 1, "("));
      case "UPDATE", "DELETE" -> note(Feature.WRITE, !tokens.is(i - 1, "FOR"));
      case "INTO" -> features.add(Feature.INTO);
      case "ORDER" -> features.add(Feature.ORDER_BY);
      case "SQL_CALC_FOUND_ROWS" -> features.add(Feature.CALC_FOUND_ROWS);
      case "FOR", "LOCK" -> note(Feature.LOCKING_READ, QueryBlock.startsLock(tokens, i));
      case "SKIP" -> note(Feature.SKIP_LOCKED, tokens.is(i + 1, "LOCKED"));
      case "IGNORE" -> features.add(Feature.IGNORE);
      case "DUPLICATE" -> features.add(Feature.ON_DUPLICATE_KEY);
      default -> note(Feature.CLOCK, Words.CLOCK.contains(word));
    }
  }

  private void note(Feature feature, boolean present) {
    if (present) {
      features.add(feature);
    }
  }

  /** Every table that it names. A common table expression's name may be among them. */
  public List<TableName> tables() {
    List<TableName> found = tables;
    if (found == null) {
      found = first == null ? List.copyOf(TableReferences.in(tokens)) : first.tables();
      tables = found;
    }
    return found;
  }

  /** Every name, whatever it names. For checks that must hold without knowing the syntax. */
  public List<Identifier> identifiers() {
    List<Identifier> found = identifiers;
    if (found == null) {
      List<Identifier> all = new ArrayList<>();
      for (int i = 0; i < tokens.size(); i++) {
        if (tokens.isName(i)) {
          all.add(new Identifier(tokens.name(i), Span.at(i)));
        }
      }
      found = List.copyOf(all);
      identifiers = found;
    }
    return found;
  }

  /** Whether any of the {@link #identifiers} passes the test. */
  public boolean mentions(Predicate<String> name) {
    return identifiers().stream().anyMatch(each -> name.test(each.name()));
  }

  /** In the order of their names. */
  public List<Call> calls() {
    return calls;
  }

  public List<Call> callsIn(Span span) {
    return calls.stream().filter(call -> span.contains(call.nameSpan())).toList();
  }

  /** Give the name in capitals. */
  public boolean calls(String function) {
    return hasCall(call -> call.name().equals(function));
  }

  public boolean hasCall(Predicate<Call> test) {
    for (Call call : calls) {
      if (test.test(call)) {
        return true;
      }
    }
    return false;
  }

  /**
   * The functions that it calls without brackets, in capitals. They read the clock, the session or
   * one of MariaDB's sequences.
   */
  public List<Identifier> bareCalls() {
    return bareCalls;
  }

  public List<VariableUse> variables() {
    return variables;
  }

  public boolean usesUserVariable() {
    return variables.stream().anyMatch(each -> !each.system());
  }

  /**
   * The strings in WHERE, ON and HAVING that are no operand of arithmetic, without their quotes.
   */
  public List<String> comparedStrings() {
    List<String> strings = new ArrayList<>();
    boolean inCondition = false;
    for (int i = 0; i < tokens.size(); i++) {
      inCondition =
          switch (tokens.keyword(i)) {
            case "WHERE", "ON", "HAVING" -> true;
            case "SELECT", "SET", "UPDATE", "GROUP", "ORDER" -> false;
            default -> inCondition;
          };
      if (inCondition
          && tokens.kind(i) == TokenKind.STRING
          && !isArithmetic(i - 1)
          && !isArithmetic(i + 1)) {
        strings.add(tokens.name(i));
      }
    }
    return strings;
  }

  private boolean isArithmetic(int i) {
    return tokens.kind(i) == TokenKind.SYMBOL && ARITHMETIC.contains(tokens.latin1(i));
  }

  /** The keyword SELECT or TABLE of each query block. In DDL and LOAD, TABLE starts none. */
  public List<Span> queryStarts() {
    return queryStarts;
  }

  /** Whether it has a SELECT anywhere. */
  public boolean selects() {
    return queryStarts.stream().anyMatch(start -> tokens.is(start.from(), "SELECT"));
  }

  /** Whether a query block starts anywhere but at its first word. */
  public boolean hasSubquery() {
    return queryStarts.stream().anyMatch(start -> start.from() > 0);
  }

  /** The keyword of each INTO OUTFILE and INTO DUMPFILE. */
  public List<Span> fileOutputs() {
    return fileOutputs;
  }

  /** Whether it has an INSERT, REPLACE, UPDATE or DELETE anywhere. */
  public boolean writes() {
    return features.contains(Feature.WRITE);
  }

  /** Whether it has a {@code :=}. */
  public boolean assigns() {
    return features.contains(Feature.ASSIGNMENT);
  }

  /** Whether it asks for the time at which it started, as NOW() does. */
  public boolean readsClock() {
    return features.contains(Feature.CLOCK);
  }

  public boolean hasPlaceholder() {
    return features.contains(Feature.PLACEHOLDER);
  }

  /** Whether a semicolon divides it, as in a stored program's body. */
  public boolean isCompound() {
    return features.contains(Feature.SEMICOLON);
  }

  public boolean hasInto() {
    return features.contains(Feature.INTO);
  }

  public boolean hasOrderBy() {
    return features.contains(Feature.ORDER_BY);
  }

  public boolean calculatesFoundRows() {
    return features.contains(Feature.CALC_FOUND_ROWS);
  }

  public boolean hasLockingRead() {
    return features.contains(Feature.LOCKING_READ);
  }

  public boolean skipsLocked() {
    return features.contains(Feature.SKIP_LOCKED);
  }

  /** Whether it has IGNORE, be it of a write or of an index hint. */
  public boolean hasIgnore() {
    return features.contains(Feature.IGNORE);
  }

  public boolean hasOnDuplicateKey() {
    return features.contains(Feature.ON_DUPLICATE_KEY);
  }
}
