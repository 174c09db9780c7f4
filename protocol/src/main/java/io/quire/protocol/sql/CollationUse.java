package io.quire.protocol.sql;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Whether {@code collation_connection} can change a statement's answer. It is the collation of
 * strings, and of text made from numbers and dates, but yields to that of a column.
 */
public final class CollationUse {
  /** Keywords before a bracket, and functions that make no text. */
  private static final Set<String> INDIFFERENT =
      Words.of(
          "SELECT DISTINCT FROM JOIN LATERAL ON USING WHERE BY HAVING AS UNION ALL ANY EXCEPT INTERSECT EXISTS IN AND OR XOR NOT BETWEEN"
              + " CASE WHEN THEN ELSE INTERVAL DIV OVER INDEX KEY COUNT SUM AVG MIN MAX ROW_NUMBER RANK DENSE_RANK ABS ROUND FLOOR CEIL CEILING MOD"
              + " TRUNCATE RAND SLEEP LENGTH CHAR_LENGTH NOW CURDATE DATE YEAR QUARTER MONTH WEEK DAY DAYOFMONTH HOUR MINUTE EXTRACT DATEDIFF"
              + " TIMESTAMPDIFF UNIX_TIMESTAMP FOUND_ROWS");

  /** These make text and compare none, so its collation matters only if it is used further. */
  private static final Set<String> FORMATTING =
      Words.of(
          "CONCAT CONCAT_WS IFNULL COALESCE DATE_FORMAT FORMAT LEFT RIGHT SUBSTR SUBSTRING TRIM CAST CHAR DECIMAL HEX MD5");

  private static final Set<String> COMPARISONS = Words.of("= <> != < > <= >= <=> LIKE BETWEEN");
  private static final Set<String> BEFORE_OTHER_STRINGS =
      Words.of("AS DATE TIME TIMESTAMP N ESCAPE");
  private static final Set<String> COMPARING_WORDS =
      Words.of("LIKE BETWEEN IN CASE REGEXP RLIKE SELECT OVER DISTINCT MIN MAX");

  private CollationUse() {}

  /** For a client's statement. In doubt it says yes. */
  public static boolean matters(Tokens statement) {
    return matters(statement, onlyShown(statement));
  }

  /** The select items in these spans do nothing with their text but send it to the client. */
  static boolean matters(Tokens text, List<Span> shown) {
    Set<Span> tables =
        text.facts().tables().stream()
            .map(table -> Span.at(table.span().to() - 1))
            .collect(Collectors.toSet());
    return text.any(
        i -> {
          String function = text.function(i);
          boolean makesText =
              text.kind(i) == TokenKind.STRING
                  ? !isIntroduced(text, i)
                      && !BEFORE_OTHER_STRINGS.contains(text.keyword(i - 1))
                      && !isComparedWithColumn(text, i)
                  : text.is(i, "||")
                      || (!function.isEmpty()
                          && !INDIFFERENT.contains(function)
                          && !tables.contains(Span.at(i)));
          return makesText
              && !((function.isEmpty() || FORMATTING.contains(function))
                  && shown.stream().anyMatch(item -> item.contains(Span.at(i))));
        });
  }

  /** The strings that would lose characters if the connection had a smaller character set. */
  public static List<Span> stringsBeyondAscii(Tokens text) {
    return IntStream.range(0, text.size())
        .filter(i -> text.kind(i) == TokenKind.STRING && text.kind(i - 1) != TokenKind.STRING)
        .filter(i -> !isIntroduced(text, i) && !BEFORE_OTHER_STRINGS.contains(text.keyword(i - 1)))
        .filter(i -> text.latin1(i).chars().anyMatch(c -> c >= 0x80))
        .mapToObj(Span::at)
        .toList();
  }

  static boolean isIntroduced(Tokens text, int string) {
    return text.keyword(string - 1).startsWith("_");
  }

  /** As in {@code c = 'a'}, {@code c NOT IN ('a', 'b')} and {@code c BETWEEN 'a' AND 'b'}. */
  static boolean isComparedWithColumn(Tokens text, int string) {
    int operator = string - 1;
    if (text.is(operator, "AND") && text.is(operator - 2, "BETWEEN")) {
      operator -= 2;
    }
    // A long list is not walked again for each member: its first one decides.
    if (text.is(operator, ",") && text.kind(operator - 1) == TokenKind.STRING) {
      return true;
    }
    boolean listed = text.is(operator, "(") && text.is(operator - 1, "IN");
    operator -= listed ? 1 : 0;
    int column = operator - (text.is(operator - 1, "NOT") ? 2 : 1);
    return (listed || isComparison(text, operator))
        && text.isName(column)
        && !text.is(column, "END");
  }

  private static boolean isComparison(Tokens text, int i) {
    return COMPARISONS.contains(
        text.kind(i) == TokenKind.SYMBOL ? text.latin1(i) : text.keyword(i));
  }

  private static List<Span> onlyShown(Tokens statement) {
    QueryBlock block = statement.queries().rootBlock();
    if (block == null || block.isDistinct() || block.has(QueryBlock.Clause.INTO)) {
      return List.of();
    }
    Span rest = block.span(QueryBlock.Clause.GROUP, QueryBlock.Clause.ORDER);
    if (Stream.concat(
            block.groupBy().stream(),
            block.orderBy().terms().stream().map(OrderBy.Term::expression))
        .anyMatch(term -> term.position() > 0)) {
      return List.of();
    }
    List<Expression.Use> later = new Expression(statement, rest).names();
    return block.items().stream()
        .filter(
            item ->
                later.stream().noneMatch(use -> use.column().name().equalsIgnoreCase(item.label())))
        .map(SelectItem::whole)
        .filter(
            item ->
                IntStream.range(item.from(), item.to())
                    .noneMatch(
                        i ->
                            isComparison(statement, i)
                                || statement.is(i, ":=")
                                || COMPARING_WORDS.contains(statement.keyword(i))))
        .toList();
  }
}
