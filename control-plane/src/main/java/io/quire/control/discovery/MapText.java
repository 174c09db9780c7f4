package io.quire.control.discovery;

import static java.util.stream.Collectors.joining;

import io.quire.router.config.GivenUrl;
import io.quire.router.config.Server;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;

/** Writes the map. Passwords appear in it only as the names of environment variables. */
final class MapText {
  private static final String USER_VARIABLE = "APP_PASSWORD";
  private static final String PASSWORD_VARIABLE = "DB_PASSWORD";
  private static final int COMMENT_WIDTH = 100;

  private final Place home;
  private final List<Place> shards;
  private final List<String> remarks;

  /** For each variable, the first account whose password it holds. */
  private final Map<String, Server> variables = new LinkedHashMap<>();

  MapText(Place home, List<Place> shards, List<String> remarks) {
    this.home = home;
    this.shards = shards;
    this.remarks = remarks;
    List<GivenUrl> urls =
        Stream.concat(Stream.of(home), shards.stream())
            .map(Place::url)
            .filter(url -> !password(url).isEmpty())
            .toList();
    urls.stream()
        .filter(url -> url.passwordVariable() != null)
        .forEach(url -> variables.putIfAbsent(url.passwordVariable(), url.database().server()));
    for (GivenUrl url : urls) {
      for (int number = 1; variable(url).isEmpty(); number++) {
        variables.putIfAbsent(
            PASSWORD_VARIABLE + (number == 1 ? "" : "_" + number), url.database().server());
      }
    }
  }

  /** With which the text can be read back. */
  Map<String, String> environment() {
    Map<String, String> values = new HashMap<>(Map.of(USER_VARIABLE, "unused"));
    variables.forEach((name, account) -> values.put(name, account.password()));
    return values;
  }

  String with(List<Entry> entries) {
    List<String> lines = new ArrayList<>();
    lines.add(
        "# Written by quire init from names and sample rows. quire check --rows tests every row.");
    lines.add("# Set these variables before you run check or serve:");
    lines.add("#   " + USER_VARIABLE + ": a password of your choice, for the gateway's user app");
    variables.forEach(
        (name, account) ->
            lines.add(
                "#   "
                    + name
                    + ": the password of "
                    + oneLine(account.user())
                    + " on "
                    + account
                    + sharers(account)));
    lines.addAll(
        List.of(
            "",
            "listen: 127.0.0.1:3307",
            "",
            "users:",
            "  app: { password: \"${" + USER_VARIABLE + "}\" }",
            ""));
    remarks.forEach(remark -> lines.addAll(comment("", remark)));
    lines.addAll(List.of("home: " + url(home), "shards:"));
    shards.forEach(shard -> lines.add("  " + label(shard) + ": " + url(shard)));
    lines.addAll(List.of("", "tables:"));
    for (Entry entry : entries) {
      entry.comments().forEach(comment -> lines.addAll(comment("  ", comment)));
      keys(entry)
          .forEach(line -> lines.add(entry.leftOut() ? "  # " + oneLine(line) : "  " + line));
      lines.add("");
    }
    return String.join("\n", lines);
  }

  private List<String> keys(Entry entry) {
    Fit.Proof proof = entry.proof();
    List<String> lines = new ArrayList<>(List.of(word(entry.name()) + ":"));
    lines.add(
        "  method: " + (proof == null ? "union" : proof.method().name().toLowerCase(Locale.ROOT)));
    if (proof != null) {
      lines.add("  shard_key: " + word(proof.key().name()));
      if (!proof.bounds().isEmpty()) {
        lines.add("  bounds: " + list(proof.bounds()));
      }
    }
    lines.add(
        "  physical: "
            + list(
                NameRuns.of(
                    entry.order().stream()
                        .map(member -> label(member.place()) + "." + member.table())
                        .toList())));
    if (!entry.pageKey().isEmpty()) {
      lines.add("  page_key: " + list(entry.pageKey()));
    }
    return lines;
  }

  private String sharers(Server account) {
    return Stream.concat(Stream.of(home), shards.stream())
            .map(place -> place.database().server())
            .anyMatch(
                other -> !other.equals(account) && other.password().equals(account.password()))
        ? ", and wherever else it stands"
        : "";
  }

  private String label(Place shard) {
    return "s" + shards.indexOf(shard);
  }

  private String url(Place place) {
    return "\"" + place.url().written(place.name(), variable(place.url())) + "\"";
  }

  private String variable(GivenUrl url) {
    return url.passwordVariable() != null
        ? url.passwordVariable()
        : variables.entrySet().stream()
            .filter(each -> each.getValue().password().equals(password(url)))
            .map(Map.Entry::getKey)
            .findFirst()
            .orElse("");
  }

  private static String password(GivenUrl url) {
    return url.database().server().password();
  }

  private static String list(List<String> items) {
    return items.stream().map(MapText::word).collect(joining(", ", "[", "]"));
  }

  private static String word(String text) {
    return text.matches("\\w[\\w.-]*")
        ? text
        : "'" + text.replace("'", "''").replace("${", "$${") + "'";
  }

  private static List<String> comment(String indent, String text) {
    List<String> lines = new ArrayList<>();
    StringBuilder line = new StringBuilder();
    for (String word : oneLine(text).split(" ", -1)) {
      if (line.length() + word.length() > COMMENT_WIDTH && !line.isEmpty()) {
        lines.add(indent + "#" + line);
        line.setLength(0);
      }
      line.append(' ').append(word);
    }
    lines.add(indent + "#" + line);
    return lines;
  }

  /** A name with a line break in it must not end its comment. */
  private static String oneLine(String text) {
    return text.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", "?");
  }
}
