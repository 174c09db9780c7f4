package io.quire.router.schema;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The text of SHOW CREATE TABLE in parts, without its foreign keys.
 *
 * @param checks by name, in order, each from the word CHECK on
 * @param options all that follows the list of elements
 */
public record ShownTable(
    List<String> columnsAndIndexes, Map<String, String> checks, String options) {
  /** The start of a constraint's line: its name in group 2, in the quotes of group 1, if any. */
  public static final Pattern CONSTRAINT =
      Pattern.compile("  CONSTRAINT ([`\"]?)(.+?)\\1 (?=FOREIGN KEY \\(|CHECK \\()");

  private static final Pattern COLUMN = Pattern.compile("  (`(?:[^`]|``)++`)");

  public static ShownTable of(String definition) {
    int end = definition.indexOf("\n)");
    List<String> elements = new ArrayList<>();
    Map<String, String> checks = new LinkedHashMap<>();
    for (String line : elementsOf(definition)) {
      Matcher constraint = CONSTRAINT.matcher(line);
      if (!constraint.lookingAt()) {
        elements.add(line);
      } else if (line.startsWith("CHECK", constraint.end())) {
        checks.put(nameIn(constraint), line.substring(constraint.end()));
      }
    }
    return new ShownTable(elements, checks, definition.substring(end + 2));
  }

  /** In their backticks. */
  public List<String> columnNames() {
    return columnsAndIndexes.stream()
        .map(COLUMN::matcher)
        .filter(Matcher::lookingAt)
        .map(column -> column.group(1))
        .toList();
  }

  /** Each element with its indentation, and without its comma. */
  public static List<String> elementsOf(String definition) {
    return List.of(
        definition
            .substring(definition.indexOf("(\n") + 2, definition.indexOf("\n)"))
            .split(",\n", -1));
  }

  /** Takes a match of {@link #CONSTRAINT}. */
  public static String nameIn(Matcher constraint) {
    String quote = constraint.group(1);
    return constraint.group(2).replace(quote + quote, quote);
  }
}
