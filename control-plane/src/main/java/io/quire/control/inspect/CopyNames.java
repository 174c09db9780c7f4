package io.quire.control.inspect;

import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.ForeignKey;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The names that tables and constraints have as copies, which lie in home beside the real ones. */
public final class CopyNames {
  static final String PREFIX = OwnNames.PREFIX + "_copy_";

  private static final Pattern ALIAS = Pattern.compile(PREFIX + "\\d{5}");

  private final Map<String, String> tables = new HashMap<>();
  private final Map<String, String> constraints = new HashMap<>();
  private final Map<String, String> originals = new HashMap<>();

  public String table(String name) {
    return tables.computeIfAbsent(name, this::next);
  }

  /** Says that a real table in home has a constraint of this name, so that no copy can. */
  void reserve(String constraint) {
    constraints.computeIfAbsent(constraint.toLowerCase(Locale.ROOT), folded -> next(constraint));
  }

  /** MySQL numbers a key after those of its table that look generated, so these must still do. */
  public String constraint(String table, String name) {
    return ForeignKey.looksGenerated(name, table)
        ? table(table) + name.substring(table.length())
        : constraints.getOrDefault(name.toLowerCase(Locale.ROOT), name);
  }

  /** A name or a message with the real names in it. */
  public String restore(String text) {
    return restore(text, name -> name);
  }

  public String restore(String text, UnaryOperator<String> encode) {
    return ALIAS
        .matcher(text)
        .replaceAll(
            alias ->
                Matcher.quoteReplacement(
                    encode.apply(originals.getOrDefault(alias.group(), alias.group()))));
  }

  private String next(String original) {
    String alias = PREFIX + String.format(Locale.ROOT, "%05d", originals.size());
    originals.put(alias, original);
    return alias;
  }
}
