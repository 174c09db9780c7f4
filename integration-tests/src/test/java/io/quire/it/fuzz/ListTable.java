package io.quire.it.fuzz;

import io.quire.it.rig.AutumnZone;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A table that is ranked in six orders and counted by three columns, with types and values that a
 * seed chooses. Values are skewed: many tie, many follow the id, and a few lie at the types' ends.
 *
 * @param tenants so many that they are combined with the other columns, each get a scope, or get
 *     one only when large
 */
record ListTable(
    String time,
    String instant,
    String decimal,
    String integer,
    boolean namedTenants,
    int tenants) {
  static final int PARTS = 4;
  static final int FIRST_ID = -2_000;
  static final int ROWS = 16_000;
  static final List<String> RANKED = List.of("create_time", "id", "amount", "n", "day", "seen");
  static final List<String> COLUMNS =
      List.of("create_time", "amount", "n", "day", "seen", "status", "kind", "tenant");
  static final String MAP =
      """
      t:
        method: mod
        shard_key: id
        physical: [s0.t_0, s0.t_1, s1.t_2, s1.t_3]
        sort_by: [id, amount, n, day, seen]
        count_by: [status, kind, tenant]
      """;

  private static final int DAY = 86_400;
  private static final long START = AutumnZone.CLOCKS_GO_BACK - 330L * DAY;
  private static final int SPAN = 420 * DAY;
  private static final DateTimeFormatter TEXT = DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss");

  static ListTable of(long seed) {
    Dice dice = new Dice(seed);
    return new ListTable(
        dice.pick("DATETIME(6)", "DATETIME(6) NOT NULL", "DATETIME"),
        dice.pick("TIMESTAMP NULL", "TIMESTAMP(3) NULL"),
        dice.pick("DECIMAL(10, 2)", "DECIMAL(30, 6)"),
        dice.pick("INT", "BIGINT", "BIGINT UNSIGNED NOT NULL"),
        seed % 2 == 1,
        List.of(12, 3_000, 300).get(Math.floorMod(seed, 3)));
  }

  String definition() {
    return "id BIGINT PRIMARY KEY, create_time %s, amount %s, n %s, day DATE, seen %s, status TINYINT, kind VARCHAR(8), tenant %s, KEY (tenant, create_time), %s"
        .formatted(
            time,
            decimal,
            integer,
            instant,
            namedTenants ? "VARCHAR(20)" : "INT",
            RANKED.stream()
                .filter(column -> !column.equals("id"))
                .map(column -> "KEY (" + column + ", id)")
                .collect(Collectors.joining(", ")));
  }

  /** Without the parentheses. It needs UTC, and a mode that allows zero dates. */
  String row(long id, Dice dice) {
    return id
        + ", "
        + COLUMNS.stream().map(column -> value(column, id, dice)).collect(Collectors.joining(", "));
  }

  String value(String column, long id, Dice dice) {
    boolean required =
        (column.equals("create_time") && time.endsWith("NOT NULL"))
            || (column.equals("n") && integer.endsWith("NOT NULL"));
    if (!required && dice.oneIn(25)) {
      return "NULL";
    }
    return switch (column) {
      case "create_time" ->
          dice.oneIn(40)
              ? oddDate(dice)
              : time(second(id, dice), dice.maybe(3, "." + dice.below(1_000_000)));
      case "day" -> dice.oneIn(40) ? oddDate(dice) : date(second(id, dice));
      case "seen" ->
          dice.oneIn(40)
              ? dice.pick("'0000-00-00'", "'1970-01-01 00:00:01'", "'2038-01-19 03:14:07'")
              : time(
                  dice.oneIn(5)
                      ? AutumnZone.CLOCKS_GO_BACK - 4_000 + dice.below(8_000)
                      : second(id, dice),
                  dice.maybe(3, "." + dice.below(1_000)));
      default -> constant(column, dice);
    };
  }

  /** A value for a filter. No time lies near the hour that happens twice, where plans differ. */
  String constant(String column, Dice dice) {
    return switch (column) {
      case "id" -> Integer.toString(FIRST_ID - 100 + dice.below(ROWS + 200));
      case "amount" ->
          dice.oneIn(3)
              ? "9.99"
              : dice.oneIn(30)
                  ? dice.pick("99999999.99", "-99999999.99", "0")
                  : (dice.below(700) - 200) + "." + dice.below(100);
      case "n" ->
          dice.oneIn(30)
              ? extreme(dice)
              : Integer.toString(
                  dice.below(1 << dice.below(20)) - (integer.contains("UNSIGNED") ? 0 : 40));
      case "day" -> date(START + dice.below(SPAN));
      case "create_time", "seen" -> {
        long second = second(FIRST_ID + dice.below(ROWS), dice);
        long safe = Math.abs(second - AutumnZone.CLOCKS_GO_BACK) < DAY ? second - 3 * DAY : second;
        yield dice.oneIn(3) ? date(safe) : time(safe, "");
      }
      case "status" -> Integer.toString(Math.min(dice.below(4), dice.below(4)) - 1);
      case "kind" -> dice.pick("'paid'", "'PAID'", "'new'", "''");
      default -> {
        int tenant = dice.oneIn(3) ? 1 : dice.oneIn(4) ? 2 : dice.below(tenants);
        yield namedTenants
            ? dice.pick("'shop", "'shop", "'SHOP") + tenant + "'"
            : Integer.toString(tenant);
      }
    };
  }

  private String extreme(Dice dice) {
    return switch (integer) {
      case "INT" -> dice.pick("2147483647", "-2147483648");
      case "BIGINT" -> dice.pick("9223372036854775807", "-9223372036854775808");
      default -> dice.pick("18446744073709551615", "9223372036854775808");
    };
  }

  private static long second(long id, Dice dice) {
    return switch (dice.below(5)) {
      case 0 -> START + 100L * DAY + 43_200;
      case 1 -> START + dice.below(SPAN);
      case 2 -> START + dice.below(SPAN / 3_600) * 3_600L;
      default -> START + (id - FIRST_ID) * (SPAN / ROWS);
    };
  }

  private static String oddDate(Dice dice) {
    return dice.pick(
        "'0000-00-00'",
        "'2024-00-00'",
        "'2024-03-00'",
        "'2024-02-31'",
        "'0001-01-01'",
        "'9999-12-31'");
  }

  private static String time(long second, String fraction) {
    return "'"
        + TEXT.format(LocalDateTime.ofEpochSecond(second, 0, ZoneOffset.UTC))
        + fraction
        + "'";
  }

  private static String date(long second) {
    return "'" + LocalDateTime.ofEpochSecond(second, 0, ZoneOffset.UTC).toLocalDate() + "'";
  }
}
