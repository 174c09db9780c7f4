package io.quire.protocol.sql;

import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * How some expressions read a time, if they give the same for all times of one hour, day or month.
 *
 * @param unit HOURS, DAYS or MONTHS
 * @param zones the two between which CONVERT_TZ first takes the time, or none
 */
public record CalendarUse(ChronoUnit unit, List<String> zones) {
  private static final Set<String> BY_MONTH =
      Words.of("YEAR QUARTER MONTH MONTHNAME LAST_DAY YEAR_MONTH");
  private static final Set<String> BY_DAY =
      Words.of(
          "DATE DAY DAYOFMONTH DAYOFWEEK DAYOFYEAR DAYNAME WEEKDAY WEEK WEEKOFYEAR YEARWEEK TO_DAYS");
  private static final Set<String> BY_HOUR = Words.of("HOUR DAY_HOUR");
  private static final Set<String> SHIFTS = Words.of("DATE_ADD DATE_SUB ADDDATE SUBDATE");

  /** From a zone whose offset changes, the conversion could jump and return within a day. */
  private static final Pattern FIXED_ZONE = Pattern.compile("UTC|[-+]\\d\\d?:\\d\\d");

  private static final Pattern ZONE = Pattern.compile("[\\w/:+-]+");

  /** Null unless the expressions read this column, and only through functions of the calendar. */
  public static @Nullable CalendarUse of(List<Expression> expressions, String column) {
    CalendarUse all = null;
    for (Expression expression : expressions) {
      List<Call> calls = expression.calls();
      for (Expression.Use use : expression.names()) {
        if (use.column().name().equalsIgnoreCase(column)
            && !expression.tokens().is(use.span().to(), "(")) {
          CalendarUse own = around(use.span(), calls);
          if (own == null || (all != null && !all.zones.equals(own.zones))) {
            return null;
          }
          all = all == null || own.unit.compareTo(all.unit) < 0 ? own : all;
        }
      }
    }
    return all;
  }

  public boolean converts() {
    return !zones.isEmpty();
  }

  /** SQL for the time that the functions see in place of a stored one. */
  public String convertedSql(String time) {
    return "CONVERT_TZ(%s, '%s', '%s')".formatted(time, zones.get(0), zones.get(1));
  }

  private static @Nullable CalendarUse around(Span column, List<Call> calls) {
    Span time = column;
    Call call = innermost(time, calls);
    List<String> zones = List.of();
    if (call != null && call.name().equals("CONVERT_TZ")) {
      zones = zones(call, time);
      time = call.span();
      call = zones.isEmpty() ? null : innermost(time, calls);
    }
    // Django finds the start of a week this way.
    boolean shifted = call != null && shiftsByDays(call, time);
    if (call != null && shifted) {
      time = call.span();
      call = innermost(time, calls);
    }
    ChronoUnit unit = call == null ? null : unitOf(call, time);
    return unit == null
        ? null
        : new CalendarUse(shifted && unit == ChronoUnit.MONTHS ? ChronoUnit.DAYS : unit, zones);
  }

  private static @Nullable Call innermost(Span span, List<Call> calls) {
    return calls.stream()
        .filter(call -> call.argumentList().contains(span))
        .min(Comparator.comparingInt(call -> call.span().size()))
        .filter(Call::hasBareName)
        .orElse(null);
  }

  private static List<String> zones(Call call, Span time) {
    List<Span> arguments = call.arguments();
    if (arguments.size() != 3 || !arguments.get(0).equals(time)) {
      return List.of();
    }
    String from = string(call, arguments.get(1));
    String to = string(call, arguments.get(2));
    return from != null
            && to != null
            && FIXED_ZONE.matcher(from).matches()
            && ZONE.matcher(to).matches()
        ? List.of(from, to)
        : List.of();
  }

  private static boolean shiftsByDays(Call call, Span time) {
    List<Span> arguments = call.arguments();
    return SHIFTS.contains(call.name())
        && arguments.size() == 2
        && arguments.get(0).equals(time)
        && call.tokens().is(arguments.get(1).from(), "INTERVAL")
        && call.tokens().is(arguments.get(1).to() - 1, "DAY");
  }

  private static @Nullable ChronoUnit unitOf(Call call, Span time) {
    Tokens tokens = call.tokens();
    Span all = call.argumentList();
    List<Span> arguments = call.arguments();
    return switch (call.name()) {
      case "CAST" ->
          all.equals(new Span(time.from(), time.to() + 2)) && tokens.is(time.to() + 1, "DATE")
              ? ChronoUnit.DAYS
              : null;
      case "EXTRACT" ->
          all.equals(new Span(time.from() - 2, time.to()))
              ? named(tokens.keyword(all.from()))
              : null;
      case "DATE_FORMAT" ->
          arguments.size() == 2 && arguments.get(0).equals(time)
              ? ofFormat(string(call, arguments.get(1)))
              : null;
      // These two are units alone, and a stored function may have their name.
      case "YEAR_MONTH", "DAY_HOUR" -> null;
      default -> arguments.get(0).equals(time) ? named(call.name()) : null;
    };
  }

  private static @Nullable ChronoUnit named(String word) {
    if (BY_MONTH.contains(word)) {
      return ChronoUnit.MONTHS;
    }
    return BY_DAY.contains(word)
        ? ChronoUnit.DAYS
        : BY_HOUR.contains(word) ? ChronoUnit.HOURS : null;
  }

  private static @Nullable ChronoUnit ofFormat(@Nullable String format) {
    if (format == null || format.contains("\\")) {
      return null;
    }
    ChronoUnit unit = ChronoUnit.MONTHS;
    for (int i = format.indexOf('%');
        i >= 0 && i + 1 < format.length();
        i = format.indexOf('%', i + 2)) {
      char letter = format.charAt(i + 1);
      if ("HhIklp".indexOf(letter) >= 0) {
        unit = ChronoUnit.HOURS;
      } else if ("deDjaWwUuVvXx".indexOf(letter) >= 0) {
        unit = unit == ChronoUnit.HOURS ? unit : ChronoUnit.DAYS;
      } else if ("YymcbM%".indexOf(letter) < 0) {
        return null;
      }
    }
    return unit;
  }

  private static @Nullable String string(Call call, Span argument) {
    Literal literal = Literal.parse(call.tokens(), argument);
    return literal != null && literal.kind() == Literal.Kind.STRING ? literal.text() : null;
  }
}
