package io.quire.protocol.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A view as MySQL prints it: names in backticks, columns with their tables, no stars, every
 * operation in brackets, and strings with backslash escapes.
 *
 * @param columnList the names that its column list gives, or none if its query's labels hold
 * @param tables the tables and views that its query names
 * @param collation the {@code collation_connection} under which it was made, and is always read
 * @param dependsOnCollation see {@link CollationUse}
 * @param materialized whether it has ALGORITHM = TEMPTABLE
 * @param checked whether it has WITH CHECK OPTION
 */
public record ViewDefinition(
    String name,
    List<String> columnList,
    String query,
    List<TableName> tables,
    String collation,
    boolean dependsOnCollation,
    boolean materialized,
    boolean checked) {
  private static final Dialect PRINTED = new Dialect(UTF_8, false, true, false, false, 0);

  /** An introducer gives a string these collations. */
  private static final Set<String> DEFAULT_COLLATIONS =
      Words.of("utf8mb4_0900_ai_ci utf8mb3_general_ci utf8_general_ci");

  /**
   * Takes the columns of SHOW CREATE VIEW, read in UTF-8 in the view's own database. Refuses a text
   * that has lost bytes on the way.
   */
  public static ViewDefinition parse(String statement, String clientCharset, String collation) {
    Tokens all = Lexer.lex(statement.getBytes(UTF_8), PRINTED);
    Cursor in = new Cursor(all, all.find(all.all(), Set.of("VIEW")) + 1);
    TableName view = in.tableName();
    List<String> columns =
        in.sees("(")
            ? all.split(in.bracketed()).stream().map(each -> all.name(each.from())).toList()
            : List.of();
    in.expect("AS");
    boolean checked = all.is(all.size() - 2, "CHECK") && all.is(all.size() - 1, "OPTION");
    Span span = new Span(in.at(), all.size() - (checked ? 4 : 0));
    Tokens printed = Lexer.lex(new SqlBuilder(all).add(span).build(), PRINTED);
    Tokens query =
        Lexer.lex(new SqlBuilder(printed).add(printed.all(), needless(printed)).build(), PRINTED);
    if (query.any(i -> isGarbled(query, i, clientCharset))) {
      throw Errors.unsupported("a string that MySQL cannot print in the view " + view.name());
    }
    List<CommonTable> common = query.queries().commonTables();
    return new ViewDefinition(
        view.name(),
        columns,
        query.text(query.all()),
        query.facts().tables().stream()
            .filter(table -> !query.function(table.span().from()).equals("JSON_TABLE"))
            .filter(
                table ->
                    table.database() != null
                        || common.stream()
                            .noneMatch(
                                each ->
                                    each.name().equals(table.name())
                                        && each.scope().contains(table.span())))
            .toList(),
        collation,
        CollationUse.matters(query, List.of()),
        all.is(3, "TEMPTABLE"),
        checked);
  }

  /** MySQL brackets each join with those before it, which hides that tables are co-located. */
  private static Map<Span, String> needless(Tokens text) {
    Map<Span, String> brackets = new HashMap<>();
    for (QueryBlock block : text.queries().blocks()) {
      Span from = block.from().span();
      for (int i = from.from();
          !from.isEmpty()
              && text.is(i, "(")
              && !Words.QUERIES.contains(text.keyword(i + 1))
              && text.kind(text.after(i)) != TokenKind.NAME;
          i++) {
        brackets.put(Span.at(i), " ");
        brackets.put(Span.at(text.after(i) - 1), " ");
      }
    }
    return brackets;
  }

  /** The bytes after an introducer are printed as if they were in the client's character set. */
  private static boolean isGarbled(Tokens query, int i, String clientCharset) {
    if (query.kind(i) != TokenKind.STRING || !CollationUse.isIntroduced(query, i)) {
      return false;
    }
    String text = query.text(Span.at(i));
    return text.contains("\uFFFD")
        || (!clientCharset.equals("utf8mb4") && text.contains("?"))
        || (!clientCharset.startsWith("utf8") && !isAscii(text));
  }

  /**
   * Its query in a client's dialect.
   *
   * @param database what to qualify its tables with, if a name could mean something else
   * @param carries whether a string reaches the server unchanged as the client's text
   */
  public Tokens queryIn(Dialect dialect, @Nullable String database, Predicate<String> carries) {
    Tokens printed = Lexer.lex(query.getBytes(UTF_8), PRINTED);
    Map<Span, String> replacements = new HashMap<>();
    for (int i = 0; i < printed.size(); i++) {
      if (printed.kind(i) == TokenKind.STRING) {
        replacements.put(Span.at(i), string(printed, i, dialect, carries));
      }
    }
    if (database != null) {
      tables.forEach(
          table ->
              replacements.put(
                  table.span(),
                  SqlBuilder.quoted(database) + "." + SqlBuilder.quoted(table.name())));
    }
    String text =
        new String(new SqlBuilder(printed).add(printed.all(), replacements).build(), UTF_8);
    if (!dialect.charset().newEncoder().canEncode(text)) {
      throw beyondCharset();
    }
    return Lexer.lex(text.getBytes(dialect.charset()), dialect);
  }

  private String string(Tokens printed, int i, Dialect dialect, Predicate<String> carries) {
    String written = printed.text(Span.at(i));
    String value = unescaped(written.substring(1, written.length() - 1));
    if (!dialect.backslashEscapes()
        && value.contains("\\")
        && printed.any(k -> printed.is(k, "LIKE"))) {
      throw Errors.unsupported(
          "the view " + name + " under NO_BACKSLASH_ESCAPES, since it has LIKE and a backslash");
    }
    boolean introduced = CollationUse.isIntroduced(printed, i);
    if (isAscii(value) || (!introduced && carries.test(value))) {
      return dialect.backslashEscapes() ? written : "'" + value.replace("'", "''") + "'";
    }
    String hex = " X'" + HexFormat.of().formatHex(value.getBytes(UTF_8)) + "'";
    if (introduced) {
      return hex;
    }
    if (CollationUse.isComparedWithColumn(printed, i)) {
      return " _utf8mb4" + hex;
    }
    if (!DEFAULT_COLLATIONS.contains(collation) || printed.is(i - 1, "SEPARATOR")) {
      throw beyondCharset();
    }
    return " _" + collation.substring(0, collation.indexOf('_')) + hex;
  }

  private SqlError beyondCharset() {
    return Errors.unsupported(
        "the view " + name + " in a character set that lacks some of its text",
        "Send SET NAMES utf8mb4.");
  }

  /** MySQL prints no other escapes than these. */
  private static String unescaped(String text) {
    StringBuilder value = new StringBuilder();
    for (int i = 0; i < text.length(); i++) {
      char c = text.charAt(i);
      value.append(
          c != '\\'
              ? c
              : switch (text.charAt(++i)) {
                case '0' -> '\0';
                case 'n' -> '\n';
                case 'r' -> '\r';
                case 'Z' -> '\032';
                default -> text.charAt(i);
              });
    }
    return value.toString();
  }

  private static boolean isAscii(String text) {
    return text.chars().allMatch(c -> c < 0x80);
  }
}
