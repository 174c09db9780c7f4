package io.quire.router.config;

import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Fills in references to the environment. A variable's value is never searched for more. */
final class EnvironmentVariables {
  private static final Pattern REFERENCE =
      Pattern.compile("(\\$\\$\\{)|\\$\\{(?:([A-Za-z_][A-Za-z0-9_]*)})?");

  private final Map<String, String> environment;

  EnvironmentVariables(Map<String, String> environment) {
    this.environment = environment;
  }

  /** {@code escape} gets the text before a reference and the variable's value. */
  String fill(String written, SourceLocation line, BinaryOperator<String> escape) {
    return REFERENCE
        .matcher(written)
        .replaceAll(
            reference -> {
              if (reference.group(1) != null) {
                return Matcher.quoteReplacement("${");
              }
              String name = reference.group(2);
              if (name == null) {
                throw line.refuse(
                    "A ${ is not followed by a variable's name and }.",
                    "Write ${NAME} to read the environment, or $${ for the characters themselves.");
              }
              String before = written.substring(0, reference.start());
              return Matcher.quoteReplacement(escape.apply(before, valueOf(name, line)));
            });
  }

  private String valueOf(String name, SourceLocation line) {
    String value = environment.get(name);
    if (value == null) {
      throw line.refuse(
          "The environment variable " + name + " is not set.",
          "Export it, or write the value in the map.");
    }
    return value;
  }
}
