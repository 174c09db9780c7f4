package io.quire.router.backend;

import io.quire.router.error.Errors;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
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

  private static final Pattern BARE = Pattern.compile("NULL|-?\\d+(\\.\\d+)?");
  private static final Pattern PLAIN = Pattern.compile("[ -~&&[^'\\\\]]*");

  public Variables {
    values = Map.copyOf(values);
  }

  public Variables(Map<String, String> values) {
    this(values, false);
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

  /** The statement that turns a connection with these variables into one with the others. */
  String changeTo(Variables wanted) {
    StringJoiner set = new StringJoiner(", ", "SET ", "");
    for (String name : values.keySet()) {
      if (wanted.get(name) == null) {
        set.add(target(name) + (name.startsWith("@") ? " = NULL" : " = DEFAULT"));
      }
    }
    wanted.values.forEach(
        (name, value) -> {
          if (!value.equals(get(name))) {
            boolean bare = name.startsWith("@") || BARE.matcher(value).matches();
            set.add(target(name) + " = " + (bare ? value : "'" + value + "'"));
          }
        });
    return set.toString();
  }

  /** A variable as SET and SELECT name it. */
  public static String target(String name) {
    return name.startsWith("@")
        ? "@`" + name.substring(1).replace("`", "``") + "`"
        : "@@session." + name;
  }
}
