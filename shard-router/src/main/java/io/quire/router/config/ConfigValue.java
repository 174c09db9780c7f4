package io.quire.router.config;

import java.util.List;
import java.util.Locale;
import java.util.function.BinaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * A YAML node and its place. The key decides the type, not YAML's guess, so {@code 007}, {@code no}
 * and {@code 2024-01-01} stay as written.
 */
record ConfigValue(Node node, SourceLocation line, EnvironmentVariables variables) {
  private static final int MAX_NAME_LENGTH = 64;
  private static final Pattern SIZE =
      Pattern.compile("([0-9]{1,18}) ?(?:([KMGT])(?:I?B)?)?", Pattern.CASE_INSENSITIVE);

  MapException refuse(String problem, String remedy) {
    return line.refuse(problem, remedy);
  }

  /** Whether the key has nothing after its colon. */
  boolean isBlank() {
    return node instanceof ScalarNode scalar && scalar.isPlain() && scalar.getValue().isEmpty();
  }

  /** The scalar before variables are filled in. */
  String written() {
    if (!(node instanceof ScalarNode scalar)) {
      throw refuse(
          "This is a list or a mapping where one value belongs.",
          "Write one value, in quotes if it has brackets, braces or a colon.");
    }
    // An unquoted password that starts with ! or & would otherwise lose its first word unnoticed.
    if (isBlank() || !scalar.getTag().startsWith(Tag.PREFIX)) {
      throw refuse(
          "The value is missing.", "Write one, in quotes if it starts with #, ! or & or is empty.");
    }
    String text = scalar.getValue();
    if (scalar.isPlain() && "“”„‘’".indexOf(text.charAt(0)) >= 0) {
      throw refuse("The value starts with a curly quote.", "Use straight quotes.");
    }
    return text;
  }

  String text() {
    return variables.fill(written(), line, (before, value) -> value);
  }

  /** The text, each variable's value passed through {@code escape} with what stands before it. */
  String text(BinaryOperator<String> escape) {
    return variables.fill(written(), line, escape);
  }

  /** The name of a column. */
  String name() {
    return checkName(text(), line);
  }

  static String checkName(String name, SourceLocation line) {
    if (name.isBlank() || name.length() > MAX_NAME_LENGTH) {
      throw line.refuse(
          "The name is empty or too long.", "Use 1 to " + MAX_NAME_LENGTH + " characters.");
    }
    if (!name.equals(name.strip())
        || name.startsWith("`")
        || name.endsWith("`")
        || name.chars().anyMatch(Character::isISOControl)) {
      throw line.refuse(
          "The name has a control character, or a backtick or a space at one end.",
          "Write the bare name.");
    }
    if (name.toLowerCase(Locale.ROOT).startsWith("_quire")) {
      throw line.refuse(
          "Names that start with _quire are kept for the gateway's own use.", "Rename it.");
    }
    return name;
  }

  boolean flag() {
    return switch (text().toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on" -> true;
      case "false", "no", "off" -> false;
      default -> throw refuse("This is neither true nor false.", "Write true or false.");
    };
  }

  long number(long min, long max) {
    String text = text();
    if (text.matches("[0-9]{1,18}")) {
      long number = Long.parseLong(text);
      if (number >= min && number <= max) {
        return number;
      }
    }
    throw refuse(
        "This is not a whole number in range.", "Write digits, from " + min + " to " + max + ".");
  }

  /** A number of bytes, with an optional binary unit as in MySQL's own options. */
  long bytes(long min, long max) {
    Matcher size = SIZE.matcher(text());
    if (size.matches()) {
      String unit = size.group(2);
      int shift = unit == null ? 0 : 10 * ("KMGT".indexOf(unit.toUpperCase(Locale.ROOT)) + 1);
      long number = Long.parseLong(size.group(1));
      if (number <= max >> shift && number << shift >= min) {
        return number << shift;
      }
    }
    throw refuse(
        "This is not a size in range.",
        "Write " + min + " to " + max + " bytes, in digits or with a unit as in 64M.");
  }

  <E extends Enum<E>> E choice(Class<E> type) {
    String text = text().toLowerCase(Locale.ROOT);
    E[] constants = type.getEnumConstants();
    List<String> names = Stream.of(constants).map(c -> c.name().toLowerCase(Locale.ROOT)).toList();
    if (!names.contains(text)) {
      throw refuse("'" + text + "' is not one of the choices.", Spelling.advice(text, names));
    }
    return constants[names.indexOf(text)];
  }

  /** The items of a list, each with its own line. A single value stands for a list of one. */
  List<ConfigValue> items() {
    if (node instanceof SequenceNode sequence) {
      return sequence.getValue().stream()
          .map(item -> new ConfigValue(item, lineOf(item, line.key()), variables))
          .toList();
    }
    if (!(node instanceof ScalarNode) || isBlank() || written().contains(",")) {
      throw refuse("This is not a list.", "Write it in brackets, as in [a, b].");
    }
    return List.of(this);
  }

  SourceLocation lineOf(Node inner, String key) {
    return new SourceLocation(line.file(), inner.getStartMark().getLine() + 1, key);
  }
}
