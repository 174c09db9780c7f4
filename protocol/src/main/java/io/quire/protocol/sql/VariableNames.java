package io.quire.protocol.sql;

import java.util.Locale;

/** The names of variables in one spelling, in small letters and without quotes. */
public final class VariableNames {
  private VariableNames() {}

  /** That of {@code @@SESSION.Sql_Mode} is {@code sql_mode}. Any other scope stays before it. */
  public static String system(Tokens text, Span variable) {
    return text.latin1(variable.from())
        .toLowerCase(Locale.ROOT)
        .replace("`", "")
        .replaceFirst("^@@((session|local)\\.)?", "");
  }

  /** Without its {@code @}, one character for each byte. Backslash escapes stay as written. */
  public static String user(Tokens text, Span variable) {
    String written = text.latin1(variable.from()).substring(1);
    String quote = written.isEmpty() ? "`" : written.substring(0, 1);
    String name =
        written.length() > 1 && "`\"'".contains(quote)
            ? written.substring(1, written.length() - 1).replace(quote + quote, quote)
            : written;
    return name.toLowerCase(Locale.ROOT);
  }

  /** All of a system variable that starts here. Spaces after its scope make it several tokens. */
  public static Span extent(Tokens text, Span variable) {
    return text.is(variable.to(), ".")
        ? new Span(variable.from(), Math.min(variable.to() + 2, text.size()))
        : variable;
  }
}
