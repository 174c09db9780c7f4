package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.CheckNames;
import io.quire.router.config.PhysicalTable;
import java.nio.charset.Charset;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Turns a server's message about a physical table into one about the logical table. Messages have
 * one character for each byte. Only the places of names are touched, since a value may look alike.
 */
public final class LogicalNames implements UnaryOperator<String> {
  private static final Pattern CHECK =
      Pattern.compile(
          "(?s)(?<=[Cc]heck constraint '|[Cc]onstraint name '|^Constraint '|^CONSTRAINT `).*?(?=['`](?: |\\.?$))");

  private final String database;
  private final String table;
  private final String home;
  private final String logical;

  public LogicalNames(PhysicalTable physical, String home, String logical, Charset charset) {
    this.database = bytewise(physical.database().name(), charset);
    this.table = bytewise(physical.name(), charset);
    this.home = bytewise(home, charset);
    this.logical = bytewise(logical, charset);
  }

  @Override
  public String apply(String message) {
    String text = message;
    for (String form :
        new String[] {
          " for key '%2$s.",
          "nknown column '%2$s.",
          " in '%2$s'",
          "able '%2$s'",
          "able '%1$s.%2$s'",
          "`%1$s`.`%2$s`"
        }) {
      String found = form.formatted(database, table);
      int at = text.lastIndexOf(found);
      if (at >= 0) {
        text =
            text.substring(0, at)
                + form.formatted(home, logical)
                + text.substring(at + found.length());
      }
    }
    CheckNames checks = new CheckNames(logical, table);
    return CHECK
        .matcher(text)
        .replaceFirst(n -> Matcher.quoteReplacement(checks.logical(n.group())));
  }

  /** A failure with its message reworded, if it is a server's. */
  public static Throwable reworded(Throwable failure, UnaryOperator<String> reword) {
    return failure instanceof SqlError error
        ? new SqlError(
            error.code(),
            error.state(),
            reword.apply(new String(error.text(), ISO_8859_1)).getBytes(ISO_8859_1))
        : failure;
  }

  private static String bytewise(String name, Charset charset) {
    return new String(name.getBytes(charset), ISO_8859_1);
  }
}
