package io.quire.it.fuzz;

import static java.util.stream.Collectors.joining;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One seed's schema, rows and statements, sent to the gateway and to the oracle. */
final class Round {
  /** After a statement, the text that follows this is the value of its one parameter. */
  static final String PARAMETER = " -- ? is ";

  private static final Pattern INTEGER =
      Pattern.compile(" ((TINY|SMALL|MEDIUM|BIG)?INT( UNSIGNED)?|YEAR)$");

  private static final Pattern TABLE =
      Pattern.compile("(FROM|JOIN) [tumrbp]( (a\\d|s\\d+|z))?(?= )");

  /**
   * Once MySQL has sorted a DELETE's rows, it stops at the first that a cascade has taken, and
   * leaves the rest. Without ORDER BY it scans these in the same order, and deletes them all.
   */
  private static final Pattern SORTED_DELETE =
      Pattern.compile("^(DELETE (IGNORE )?FROM \\w WHERE id % 7 = \\d) ORDER BY id$");

  private final List<String> differences = new ArrayList<>();
  private int sent;
  private int failedAlike;
  private int otherWidths;
  private int otherPlans;

  /** How it went. A write that differs ends a round early. */
  record Outcome(
      int sent, int failedAlike, int otherWidths, int otherPlans, List<String> differences) {
    Outcome plus(Outcome other) {
      return new Outcome(
          sent + other.sent,
          failedAlike + other.failedAlike,
          otherWidths + other.otherWidths,
          otherPlans + other.otherPlans,
          Stream.concat(differences.stream(), other.differences.stream()).toList());
    }
  }

  /** What else happens between a round's statements. */
  interface Interlude {
    /** {@code compare} sends a statement to both, and notes a difference as the round's own. */
    void play(Twin twin, List<Table> tables, BiConsumer<Twin, String> compare);
  }

  private Round() {}

  static Outcome play(Deployment deployment, long seed, int statements) {
    return play(deployment, seed, statements, (twin, tables, compare) -> {});
  }

  static Outcome play(Deployment deployment, long seed, int statements, Interlude interlude) {
    Round round = new Round();
    try (Twin twin = seed % 2 == 0 ? deployment.twin(Client.BINARY) : deployment.twin()) {
      round.run(seed, statements, twin, interlude);
    }
    return round.outcome();
  }

  /** A round on a {@link KeyedSchema}. Any difference ends it, since the rows may then differ. */
  static Outcome playWithKeys(Deployment deployment, long seed, int statements) {
    Round round = new Round();
    Dice dice = new Dice(seed);
    KeyedSchema schema = KeyedSchema.random(dice);
    KeyedStatements source = new KeyedStatements(schema, dice);
    try (Twin twin = seed % 2 == 0 ? deployment.twin(Client.BINARY) : deployment.twin()) {
      Predicate<String> agrees = sql -> round.agree(twin, sql, seed, List.of());
      boolean going = schema.statements().stream().allMatch(agrees);
      if (going) {
        going = source.fill().stream().allMatch(agrees);
      }
      while (going && round.sent < statements) {
        going = source.next().stream().allMatch(agrees);
      }
      if (!going) {
        schema.statements().forEach(System.out::println);
      }
    }
    return round.outcome();
  }

  private Outcome outcome() {
    return new Outcome(sent, failedAlike, otherWidths, otherPlans, differences);
  }

  private void run(long seed, int statements, Twin twin, Interlude interlude) {
    Dice dice = new Dice(seed);
    Type key = dice.pick(Type.KEYS);
    List<Table> tables = Table.NAMES.stream().map(name -> Table.random(name, key, dice)).toList();
    for (Table table : tables) {
      twin.create(table.name(), table.definition());
      int rows = dice.pick(List.of(2, 15, 40, 40, Table.IDS));
      twin.agree(
          IntStream.range(0, rows)
              .mapToObj(id -> table.row(id, dice))
              .collect(joining(", ", "INSERT INTO " + table.name() + " VALUES ", "")));
    }
    Queries queries = new Queries(tables, dice);
    Writes writes = new Writes(tables, dice);
    while (sent < statements) {
      interlude.play(twin, tables, (asked, sql) -> agree(asked, sql, seed, tables));
      boolean writing = dice.oneIn(5);
      for (String sql : writing ? writes.next() : queries.next()) {
        if (!agree(twin, sql, seed, tables) && writing) {
          return;
        }
      }
    }
    tables.forEach(table -> agree(twin, "SELECT * FROM " + table.name(), seed, tables));
  }

  private boolean agree(Twin twin, String sql, long seed, List<Table> tables) {
    sent++;
    Answer expected = answer(twin.oracle(), SORTED_DELETE.matcher(sql).replaceFirst("$1"));
    Answer actual = answer(twin.gateway(), sql);
    String difference = difference(sql, actual, expected);
    if (difference.isEmpty()) {
      failedAlike += expected instanceof Answer.Failure ? 1 : 0;
      return true;
    }
    if (actual instanceof Answer.Rows got && expected instanceof Answer.Rows wanted) {
      if (difference(sql, anyWidth(sql, got), anyWidth(sql, wanted)).isEmpty()) {
        otherWidths++;
        return true;
      }
      // With an index, MySQL groups in another way, and rounds and pads some aggregates otherwise.
      // It may also take the wrong tied rows for a descending page, which is its bug 119198.
      String unindexed = TABLE.matcher(sql).replaceAll("$0 USE INDEX ()");
      if ((sql.contains("GROUP BY") || sql.contains("id DESC LIMIT"))
          && difference(sql, got, twin.oracle().answer(unindexed)).isEmpty()) {
        otherPlans++;
        return true;
      }
    }
    String schema =
        tables.stream()
            .flatMap(table -> table.columns().stream().skip(1))
            .filter(column -> sql.matches("(?s).*\\b" + column.name() + "\\b.*"))
            .map(column -> column.name() + " " + column.type().sql())
            .distinct()
            .collect(joining(", "));
    differences.add(
        "Seed %d, statement %d: %s%n  with %s%n  %s"
            .formatted(seed, sent, sql, schema, difference));
    System.out.println(differences.get(differences.size() - 1));
    if (Boolean.getBoolean("quire.fuzz.explain")) {
      System.out.println(twin.gateway().answer("EXPLAIN " + sql));
    }
    return false;
  }

  private static Answer answer(Client client, String sql) {
    String[] parts = sql.split(Pattern.quote(PARAMETER), 2);
    return parts.length == 1 ? client.answer(sql) : client.answerWith(parts[0], parts[1]);
  }

  /** Empty if there is none. Only an ORDER BY outside all brackets orders the result. */
  private static String difference(String sql, Answer actual, Answer expected) {
    try {
      Twin.assertSame(
          outermost(sql).contains("ORDER BY") ? "ORDER BY" : "any order", actual, expected);
      return "";
    } catch (AssertionError difference) {
      return difference.getMessage().strip().replaceAll("\\s+", " ");
    }
  }

  /**
   * A result less the widths of its computed columns. One MySQL calls the same expression INT or
   * BIGINT, and TEXT or LONGTEXT, according to whether its plan takes it through a temporary table.
   */
  private static Answer anyWidth(String sql, Answer.Rows result) {
    List<String> columns = new ArrayList<>();
    for (String column : result.columns()) {
      boolean computed =
          sql.contains("ROLLUP") || !column.matches("(id|k|g|[tumrbp]\\d) [A-Z]+( UNSIGNED)?");
      columns.add(
          computed
              ? INTEGER
                  .matcher(column)
                  .replaceFirst(" INTEGER")
                  .replaceFirst(" (MEDIUM|LONG)TEXT$", " TEXT")
              : column);
    }
    return new Answer.Rows(columns, result.rows());
  }

  private static String outermost(String sql) {
    String flatter = sql.replaceAll("\\([^()]*\\)", "");
    return flatter.equals(sql) ? sql : outermost(flatter);
  }
}
