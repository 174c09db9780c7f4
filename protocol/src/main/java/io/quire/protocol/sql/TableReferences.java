package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * Finds every table that a statement names, at any depth. It may take a name for a table that is
 * none, such as a common table expression's, but never the reverse.
 */
public final class TableReferences {
  private static final Set<String> OPTIONS =
      Words.of(
          "LOW_PRIORITY DELAYED HIGH_PRIORITY QUICK IGNORE INTO FROM TABLE IF NOT EXISTS LATERAL");
  private static final Set<String> QUERIES = Words.of("SELECT WITH VALUES TABLE");
  private static final Set<String> ENDS_LIST =
      Words.of(
          "WHERE GROUP HAVING WINDOW ORDER LIMIT UNION EXCEPT INTERSECT SELECT SET UPDATE INTO");

  private final Tokens tokens;
  private final List<TableName> found = new ArrayList<>();

  private TableReferences(Tokens tokens) {
    this.tokens = tokens;
  }

  public static List<TableName> in(Tokens tokens) {
    TableReferences references = new TableReferences(tokens);
    references.scan(new Span(0, tokens.size()), false);
    return references.found;
  }

  private void scan(Span span, boolean startsWithTable) {
    boolean inList = startsWithTable;
    boolean inQuery = false;
    boolean inDeleteTargets = false;
    int i = startsWithTable ? table(span.from()) : span.from();
    while (i < span.to()) {
      String word = tokens.keyword(i);
      boolean afterFor = tokens.is(i - 1, "FOR") && !QUERIES.contains(word);
      inDeleteTargets &= !word.endsWith("JOIN");
      if (tokens.after(i) > i + 1) {
        scan(tokens.inside(i), false);
      } else if (!afterFor && startsList(i, word, inQuery, inDeleteTargets)) {
        inDeleteTargets = word.equals("DELETE");
        inList = true;
        inQuery |= word.equals("DELETE");
        i = table(tokens.is(i + 1, "=") ? i + 2 : i + 1);
        continue;
      } else if ((inList && tokens.is(i, ",")) || (!afterFor && precedesOne(i, word, inList))) {
        i = table(i + 1);
        continue;
      } else if (tokens.is(i, ";")
          || (!afterFor && ENDS_LIST.contains(word))
          || startsLockedAliases(i)) {
        inList = false;
        inQuery |= word.equals("SELECT");
      }
      i = tokens.after(i);
    }
  }

  private boolean startsLockedAliases(int index) {
    return tokens.is(index, "OF") && QueryBlock.startsLock(tokens, index - 2);
  }

  private boolean startsList(int index, String word, boolean inQuery, boolean inDeleteTargets) {
    return switch (word) {
      // Elsewhere FROM belongs to a function such as EXTRACT.
      case "FROM" -> inQuery;
      // After a join it lists columns.
      case "USING" -> inDeleteTargets;
      // The tables of a MERGE table.
      case "UNION" -> !inQuery && (tokens.is(index + 1, "=") || tokens.is(index + 1, "("));
      case "UPDATE", "DELETE" -> !tokens.is(index - 1, "KEY") && !tokens.is(index - 1, "ON");
      // What follows the table in LOAD DATA is no list.
      case "TABLE" -> !tokens.is(index - 1, "INTO");
      default -> false;
    };
  }

  private boolean precedesOne(int index, String word, boolean inList) {
    return switch (word) {
      case "JOIN", "REFERENCES", "TABLE" -> true;
      case "STRAIGHT_JOIN" -> inList;
      case "INSERT", "REPLACE" -> !tokens.is(index + 1, "(");
      default -> false;
    };
  }

  /** Takes what stands where a table is expected, and gives the index after it. */
  private int table(int index) {
    int i = index;
    // QUICK is no reserved word, so elsewhere it is a table's name.
    while (OPTIONS.contains(tokens.keyword(i)) && (!tokens.is(i, "QUICK") || isDeleteOption(i))) {
      i++;
    }
    if (tokens.after(i) > i + 1) {
      Span inside = tokens.inside(i);
      int first = inside.from() + (tokens.is(i, "{") ? 1 : 0);
      scan(new Span(first, inside.to()), !QUERIES.contains(tokens.keyword(first)));
      return tokens.after(i);
    }
    // MySQL still reads ".t" as a table of the current database.
    Cursor in = new Cursor(tokens, tokens.is(i, ".") ? i + 1 : i);
    if (tokens.isName(in.at()) && !tokens.is(i, "DUAL")) {
      boolean star = tokens.is(in.at() + 1, ".") && !tokens.isName(in.at() + 2);
      found.add(star ? new TableName(null, in.name(), Span.at(i)) : in.tableName());
    }
    return in.at();
  }

  private boolean isDeleteOption(int index) {
    int before = index - 1;
    while (tokens.is(before, "LOW_PRIORITY") || tokens.is(before, "IGNORE")) {
      before--;
    }
    return tokens.is(before, "DELETE");
  }
}
