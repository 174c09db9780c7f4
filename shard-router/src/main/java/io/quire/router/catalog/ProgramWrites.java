package io.quire.router.catalog;

import static java.util.stream.Collectors.joining;

import io.quire.router.catalog.ForeignKeyGraph.Change;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the text of a stored program may do to a table. The dictionary's text has lost the escapes
 * in its strings, so it cannot be parsed. In doubt, this finds one write too many.
 */
final class ProgramWrites {
  private static final Pattern VERB =
      Pattern.compile(
          "(?<![\\w$@.`])(?<!for |key )((?:insert|replace)(?!\\()|update|delete)(?![\\w$])");

  /** The tables of a statement that has nothing before their end that could hide more. */
  private static final String PLAIN_LIST = "[^'\"(#/;-]*?";

  private static final Pattern INSERTED =
      Pattern.compile(PLAIN_LIST + "(?=\\(|\\b(?:values?|set|select|table|with)\\b\\s)");
  private static final Pattern UPDATED = Pattern.compile(PLAIN_LIST + "(?=\\sset\\s)");
  private static final Pattern DELETED = Pattern.compile(PLAIN_LIST + "(?=\\swhere\\b|;|$)");
  private static final Pattern COMMENT = Pattern.compile("/\\*|--\\s|#");

  private final String text;

  ProgramWrites(String text) {
    this.text = text.toLowerCase(Locale.ROOT);
  }

  boolean mentions(String name) {
    return mentions(text, name);
  }

  boolean writes(String table) {
    return !writesOf(table).isEmpty();
  }

  boolean inserts(String table) {
    return writesOf(table).stream().anyMatch(verb -> verb.group().matches("insert|replace"));
  }

  /** What it may do to the rows that a table has. */
  List<Change> changes(String table, TableSchema schema) {
    List<Change> changes = new ArrayList<>();
    for (MatchResult verb : writesOf(table)) {
      String rest = text.substring(verb.end());
      if (verb.group().matches("delete|replace")) {
        changes.add(Change.delete(table));
      } else if (verb.group().equals("update") || mentions(rest, "duplicate")) {
        changes.add(
            Change.update(
                table,
                schema.columns().stream()
                    .filter(column -> column.changesByItself() || assigns(rest, column.name()))
                    .map(Column::name)
                    .toList()));
      }
    }
    return changes;
  }

  private List<MatchResult> writesOf(String table) {
    return VERB.matcher(text).results().filter(verb -> mentions(targets(verb), table)).toList();
  }

  private String targets(MatchResult verb) {
    Pattern list =
        switch (verb.group()) {
          case "update" -> UPDATED;
          case "delete" -> DELETED;
          default -> INSERTED;
        };
    String rest = text.substring(verb.end());
    Matcher tables = list.matcher(rest);
    return tables.lookingAt() ? tables.group() : rest;
  }

  /** A comparison in a WHERE clause follows neither SET nor a comma. */
  private static boolean assigns(String rest, String column) {
    String before =
        COMMENT.matcher(rest).find()
            ? ""
            : "(?:\\bset|\\bupdate|,)\\s*+(?:[^\\s=,]*\\s*\\.\\s*)?[`\"]?";
    return Pattern.compile(before + name(column) + "[`\"]?\\s*(?::?=|/\\*|--|#)")
        .matcher(rest)
        .find();
  }

  private static boolean mentions(String text, String name) {
    return Pattern.compile(name(name)).matcher(text).find();
  }

  /** A quote inside a name may be doubled. */
  private static String name(String name) {
    return Arrays.stream(name.toLowerCase(Locale.ROOT).split("[`\"]", -1))
        .map(Pattern::quote)
        .collect(joining("[`\"]{1,2}", "(?<![\\w$@])", "(?![\\w$])"));
  }
}
