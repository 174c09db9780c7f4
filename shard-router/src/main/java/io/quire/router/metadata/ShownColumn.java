package io.quire.router.metadata;

import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A column as SHOW FULL COLUMNS gives it.
 *
 * @param isPrimary whether it is in the key that InnoDB takes for the primary one
 * @param defaultValue null if it is NULL, or if there is none
 */
public record ShownColumn(
    String name,
    String type,
    @Nullable String collation,
    boolean nullable,
    boolean isPrimary,
    @Nullable String defaultValue,
    String extra) {
  private static final Pattern TYPE = Pattern.compile("([a-z]+)(?:\\((\\d+)(?:,(\\d+))?\\))?");
  private static final Pattern INTEGER_TYPE = Pattern.compile("(tiny|small|medium|big)?int\\b");
  private static final Pattern INTEGER = Pattern.compile("0|-?[1-9]\\d*");
  private static final Pattern WORD = Pattern.compile("\\w*");
  private static final long SHORTEST_TEXT_TYPE = 255;

  static ShownColumn of(IntFunction<@Nullable String> row) {
    IntFunction<String> text = column -> Objects.requireNonNullElse(row.apply(column), "");
    return new ShownColumn(
        text.apply(0),
        text.apply(1),
        row.apply(2),
        text.apply(3).equals("YES"),
        text.apply(4).equals("PRI"),
        row.apply(5),
        text.apply(6));
  }

  /** Its default as a constant of SQL, if the shown text is sure to be all of that value. */
  @Nullable String constantDefault() {
    if (!extra.isEmpty() && !extra.equalsIgnoreCase("invisible")) {
      return null;
    }
    if (defaultValue == null) {
      return nullable ? "NULL" : null;
    }
    if (INTEGER_TYPE.matcher(type).lookingAt()) {
      return INTEGER.matcher(defaultValue).matches() ? defaultValue : null;
    }
    return type.startsWith("varchar") && WORD.matcher(defaultValue).matches()
        ? "'" + defaultValue + "'"
        : null;
  }

  Column toColumn(Function<String, Collation> collations) {
    Matcher parts = TYPE.matcher(type);
    String dataType = parts.lookingAt() ? parts.group(1) : "";
    boolean sized = !dataType.isEmpty() && parts.group(2) != null;
    long size = sized ? Long.parseLong(parts.group(2)) : SHORTEST_TEXT_TYPE;
    boolean sizeIsScale = sized && dataType.contains("time");
    return new Column(
        name,
        dataType,
        type,
        size,
        sizeIsScale
            ? (int) size
            : sized && parts.group(3) != null ? Integer.parseInt(parts.group(3)) : 0,
        collation == null ? null : collations.apply(collation),
        nullable,
        extra.toLowerCase(Locale.ROOT));
  }
}
