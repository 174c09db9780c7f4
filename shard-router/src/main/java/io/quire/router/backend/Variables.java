package io.quire.router.backend;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Dialect;
import java.nio.charset.Charset;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The session variables that follow a client from one server connection to the next.
 *
 * @param values by lower-case name; each is {@code NULL}, a number, or text that needs no escaping
 * @param baseline the values of variables that these leave out, in place of a server's own globals
 * @param exactFloats whether rows are read in the binary protocol, which does not round a FLOAT
 */
public record Variables(
    Map<String, String> values, Map<String, String> baseline, boolean exactFloats) {
  public static final String NULL = "NULL";
  static final Variables NONE = over(Map.of());

  private static final Pattern BARE = Pattern.compile("NULL|-?\\d+(\\.\\d+)?");
  private static final Pattern PLAIN = Pattern.compile("[ -~&&[^'\\\\]]*");

  private static final Map<String, String> OVERWRITTEN_BY =
      Map.of(
          "collation_connection",
          "character_set_connection",
          "collation_server",
          "character_set_server",
          "sql_big_selects",
          "max_join_size");

  public Variables {
    values = Map.copyOf(values);
    baseline = Map.copyOf(baseline);
  }

  public static Variables over(Map<String, String> baseline) {
    return new Variables(Map.of(), baseline, false);
  }

  /** The character set in which the server reads statements. */
  public Charset charset() {
    return Dialect.javaCharset(values.getOrDefault("character_set_client", "utf8mb4"));
  }

  public Variables withExactFloats(boolean exact) {
    return exact == exactFloats ? this : new Variables(values, baseline, exact);
  }

  public @Nullable String get(String name) {
    return values.get(name);
  }

  public Variables with(String name, String value) {
    if (!PLAIN.matcher(value).matches()) {
      throw Errors.unsupported("quotes or non-ASCII characters in the value of " + name);
    }
    Map<String, String> changed = new HashMap<>(values);
    changed.put(name, value);
    return new Variables(changed, baseline, exactFloats);
  }

  /** Takes a user variable's name in lower case, with its {@code @}, and its value as SQL. */
  public Variables withUserVariable(String name, String constant) {
    Map<String, String> changed = new HashMap<>(values);
    changed.put(name, constant);
    return new Variables(changed, baseline, exactFloats);
  }

  public Variables without(String name) {
    if (!values.containsKey(name)) {
      return this;
    }
    Map<String, String> changed = new HashMap<>(values);
    changed.remove(name);
    return new Variables(changed, baseline, exactFloats);
  }

  /**
   * Whether these have a variable for which the others have no value, apart from the time, which
   * comes and goes with each statement.
   */
  boolean outlast(Variables others) {
    return !values.equals(others.values)
        && values.keySet().stream()
            .anyMatch(name -> others.inForce(name) == null && !name.equals("timestamp"));
  }

  /** The value that a connection has with these, or null if that is its server's own. */
  public @Nullable String inForce(String name) {
    return values.getOrDefault(name, baseline.get(name));
  }

  /** Whether even the digits in a result take several bytes each. */
  public boolean hasWideResults() {
    String results = inForce("character_set_results");
    return results != null
        && (results.equals("ucs2") || results.startsWith("utf16") || results.equals("utf32"));
  }

  /** The statement that gives a new connection these variables. */
  public String setSql() {
    return NONE.changeTo(this);
  }

  /** The statement that turns a connection with these variables into one with the others. */
  String changeTo(Variables wanted) {
    StringJoiner set = new StringJoiner(", ", "SET ", "").setEmptyValue("DO 0");
    for (String name : values.keySet()) {
      if (wanted.inForce(name) == null) {
        set.add(target(name) + (name.startsWith("@") ? " = NULL" : " = DEFAULT"));
      }
    }
    // By name, which puts each variable before one that it would overwrite.
    Map<String, String> all = new TreeMap<>(wanted.values);
    (baseline.equals(wanted.baseline) ? overwritten() : wanted.baseline.keySet())
        .forEach(name -> all.computeIfAbsent(name, wanted.baseline::get));
    for (Map.Entry<String, String> each : all.entrySet()) {
      String name = each.getKey();
      String value = each.getValue();
      if (differs(wanted, name) || differs(wanted, OVERWRITTEN_BY.getOrDefault(name, name))) {
        boolean bare = name.startsWith("@") || BARE.matcher(value).matches();
        set.add(target(name) + " = " + (bare ? value : "'" + value + "'"));
      }
    }
    return set.toString();
  }

  /** The variables whose baseline values a change from these may have to set again. */
  private Set<String> overwritten() {
    Set<String> names = new HashSet<>(values.keySet());
    names.addAll(OVERWRITTEN_BY.keySet());
    return names;
  }

  private boolean differs(Variables other, String name) {
    return !Objects.equals(inForce(name), other.inForce(name));
  }

  /** A variable as SET and SELECT name it. */
  public static String target(String name) {
    return name.startsWith("@")
        ? "@`" + name.substring(1).replace("`", "``") + "`"
        : "@@session." + name;
  }
}
