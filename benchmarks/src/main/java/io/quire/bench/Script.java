package io.quire.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * One piece of work on a {@link Shop}, from a resource such as {@code application.sql}, whose head
 * gives the format.
 *
 * @param target the most time that it should take, as a multiple; 0 for none
 */
record Script(String name, double target, List<String> lines) {
  static final String CHECK = "check: ";
  static final String RESET = "reset: ";

  private static final Pattern HEAD = Pattern.compile("== (.+?)(?: \\| ([\\d.]+))?");
  private static final Pattern REPEAT = Pattern.compile("\\[(\\d+) x (.+?)]");
  private static final Pattern PLACEHOLDER = Pattern.compile("\\{([a-z_]+)(?: (\\d+))?}");
  private static final int MOST_REPEATS = 10_000;

  /** A statement with its values, for both protocols. */
  record Bound(String text, String withMarks, List<Object> values) {}

  static List<Script> read(String resource, Settings settings) throws IOException {
    String text;
    try (InputStream in = Script.class.getResourceAsStream(resource)) {
      text = new String(requireNonNull(in, resource).readAllBytes(), UTF_8);
    }
    List<Script> scripts = new ArrayList<>();
    for (String line : text.replaceAll("\n +", " ").lines().toList()) {
      Matcher head = HEAD.matcher(line);
      if (head.matches()) {
        scripts.add(
            new Script(
                head.group(1),
                head.group(2) == null ? 0 : Double.parseDouble(head.group(2)),
                new ArrayList<>()));
      } else if (!line.isBlank() && !line.startsWith("--")) {
        scripts.get(scripts.size() - 1).lines.add(line);
      }
    }
    return scripts.stream().filter(script -> settings.wants(script.name)).toList();
  }

  boolean hasPlaceholders() {
    return lines.stream().anyMatch(line -> PLACEHOLDER.matcher(line).find());
  }

  List<Bound> timed(Shop shop, int variant) {
    return lines.stream()
        .filter(line -> !line.startsWith(CHECK) && !line.startsWith(RESET))
        .map(line -> bind(line, shop, variant))
        .toList();
  }

  /** The text of the lines that begin with {@link #CHECK} or with {@link #RESET}. */
  List<String> untimed(String kind, Shop shop, int variant) {
    return lines.stream()
        .filter(line -> line.startsWith(kind))
        .map(line -> bind(line.substring(kind.length()), shop, variant).text)
        .toList();
  }

  private static Bound bind(String line, Shop shop, int variant) {
    String sql =
        REPEAT
            .matcher(shop.rename(line))
            .replaceAll(
                repeat ->
                    Matcher.quoteReplacement(
                        IntStream.range(0, Integer.parseInt(repeat.group(1)))
                            .mapToObj(i -> repeat.group(2).replace("}", " " + i + "}"))
                            .collect(joining(", "))));
    List<Object> values = new ArrayList<>();
    String text =
        PLACEHOLDER
            .matcher(sql)
            .replaceAll(
                found -> {
                  int repeat = found.group(2) == null ? 0 : Integer.parseInt(found.group(2));
                  Object value = shop.value(found.group(1), variant * MOST_REPEATS + repeat);
                  values.add(value);
                  return Matcher.quoteReplacement(Rows.literal(value));
                });
    return new Bound(text, PLACEHOLDER.matcher(sql).replaceAll("?"), values);
  }
}
