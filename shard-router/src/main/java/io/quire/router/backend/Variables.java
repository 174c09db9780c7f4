package io.quire.router.backend;

import io.quire.router.error.Errors;
import io.quire.router.sql.Dialect;
import java.nio.charset.Charset;
import java.util.HashMap;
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
 * @param exactFloats whether rows are read in the binary protocol, which does not round a FLOAT
 */
public record Variables(Map<String, String> values, boolean exactFloats) {
  public static final String NULL = "NULL";
  static final Variables NONE = new Variables(Map.of());

  private static final Set<String> PASSING =
      Set.of("timestamp", "sql_select_limit", "wait_timeout");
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
  }

  public Variables(Map<String, String> values) {
    this(values, false);
  }

  /** The character set in which the server reads statements. */
  Charset charset() {
    return Dialect.javaCharset(values.getOrDefault("character_set_client", "utf8mb4"));
  }

  public Variables withExactFloats(boolean exact) {
    return exact == exactFloats ? this : new Variables(values, exact);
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
    return new Variables(changed, exactFloats);
  }

  /** Takes a user variable's name in lower case, with its {@code @}, and its value as SQL. */
  public Variables withUserVariable(String name, String constant) {
    Map<String, String> changed = new HashMap<>(values);
    changed.put(name, constant);
    return new Variables(changed, exactFloats);
  }

  public Variables without(String name) {
    if (!values.containsKey(name)) {
      return this;
    }
    Map<String, String> changed = new HashMap<>(values);
    changed.remove(name);
    return new Variables(changed, exactFloats);
  }

  /**
   * Whether these have a variable that the others lack, apart from those that come and go with each
   * statement.
   */
  boolean outlast(Variables others) {
    return !values.equals(others.values)
        && values.keySet().stream()
            .anyMatch(name -> others.get(name) == null && !PASSING.contains(name));
  }

  /** The statement that turns a connection with these variables into one with the others. */
  String changeTo(Variables wanted) {
    StringJoiner set = new StringJoiner(", ", "SET ", "");
    for (String name : values.keySet()) {
      if (wanted.get(name) == null) {
        set.add(target(name) + (name.startsWith("@") ? " = NULL" : " = DEFAULT"));
      }
    }
    // By name, which puts each variable before one that it would overwrite.
    for (Map.Entry<String, String> each : new TreeMap<>(wanted.values).entrySet()) {
      String name = each.getKey();
      String value = each.getValue();
      if (differs(wanted, name) || differs(wanted, OVERWRITTEN_BY.getOrDefault(name, name))) {
        boolean bare = name.startsWith("@") || BARE.matcher(value).matches();
        set.add(target(name) + " = " + (bare ? value : "'" + value + "'"));
      }
    }
    return set.toString();
  }

  private boolean differs(Variables other, String name) {
    return !Objects.equals(get(name), other.get(name));
  }

  /** A variable as SET and SELECT name it. */
  public static String target(String name) {
    return name.startsWith("@")
        ? "@`" + name.substring(1).replace("`", "``") + "`"
        : "@@session." + name;
  }
}
