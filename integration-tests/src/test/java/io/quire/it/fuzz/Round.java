package io.quire.it.fuzz;

import static java.util.stream.Collectors.joining;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One seed's schema, rows and statements, sent to the gateway and to the oracle. */
final class Round {
  private static final Pattern INTEGER =
      Pattern.compile(" ((TINY|SMALL|MEDIUM|BIG)?INT( UNSIGNED)?|YEAR)$");

  private final List<String> differences = new ArrayList<>();
  private int sent;
  private int failedAlike;
  private int otherWidths;

  /** How it went. A write that differs ends a round early. */
  record Outcome(int sent, int failedAlike, int otherWidths, List<String> differences) {
    Outcome plus(Outcome other) {
      return new Outcome(
          sent + other.sent,
          failedAlike + other.failedAlike,
          otherWidths + other.otherWidths,
          Stream.concat(differences.stream(), other.differences.stream()).toList());
    }
  }

  private Round() {}

  static Outcome play(Deployment deployment, long seed, int statements) {
    Round round = new Round();
    try (Twin twin = seed % 2 == 0 ? deployment.twin(Client.BINARY) : deployment.twin()) {
      round.run(seed, statements, twin);
    }
    return new Outcome(round.sent, round.failedAlike, round.otherWidths, round.differences);
  }

  private void run(long seed, int statements, Twin twin) {
    Dice dice = new Dice(seed);
    Type key = dice.pick(Type.KEYS);
    List<Table> tables = Table.NAMES.stream().map(name -> Table.random(name, key, dice)).toList();
    for (Table table : tables) {
      twin.create(table.name(), table.definition());
      if (!Set.of("b", "p").contains(table.name())) {
        // With a delete trigger, such as a counter's, REPLACE always reports a deleted row.
        twin.oracle()
            .run(
                "CREATE TRIGGER idle_%1$s AFTER DELETE ON %1$s FOR EACH ROW DO 0"
                    .formatted(table.name()));
      }
      int rows = dice.pick(List.of(2, 15, 40, 40, Table.IDS));
      twin.agree(
          IntStream.range(0, rows)
              .mapToObj(id -> table.row(id, dice))
              .collect(joining(", ", "INSERT INTO " + table.name() + " VALUES ", "")));
    }
    Queries queries = new Queries(tables, dice);
    Writes writes = new Writes(tables, dice);
    while (sent < statements) {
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
    Answer expected = twin.oracle().answer(sql);
    Answer actual = twin.gateway().answer(sql);
    if (actual instanceof Answer.Rows got
        && expected instanceof Answer.Rows wanted
        && !got.columns().equals(wanted.columns())
        && anyWidth(sql, got).equals(anyWidth(sql, wanted))) {
      otherWidths++;
      actual = new Answer.Rows(wanted.columns(), got.rows());
    }
    try {
      // Only an ORDER BY outside all brackets orders the result.
      Twin.assertSame(
          outermost(sql).contains("ORDER BY") ? "ORDER BY" : "any order", actual, expected);
      failedAlike += expected instanceof Answer.Failure ? 1 : 0;
      return true;
    } catch (AssertionError difference) {
      String schema =
          tables.stream()
              .flatMap(table -> table.columns().stream().skip(1))
              .filter(column -> sql.matches("(?s).*\\b" + column.name() + "\\b.*"))
              .map(column -> column.name() + " " + column.type().sql())
              .distinct()
              .collect(joining(", "));
      differences.add(
          "Seed %d, statement %d: %s%n  with %s%n  %s"
              .formatted(
                  seed,
                  sent,
                  sql,
                  schema,
                  difference.getMessage().strip().replaceAll("\\s+", " ")));
      System.out.println(differences.get(differences.size() - 1));
      if (Boolean.getBoolean("quire.fuzz.explain")) {
        System.out.println(twin.gateway().answer("EXPLAIN " + sql));
      }
      return false;
    }
  }

  /**
   * The columns, less the width of computed integers. One MySQL calls the same expression INT or
   * BIGINT according to whether its plan, and so its indexes, take it through a temporary table.
   */
  private static List<String> anyWidth(String sql, Answer.Rows result) {
    return result.columns().stream()
        .map(
            column ->
                sql.contains("ROLLUP") || !column.matches("(id|k|g|[tumrbp]\\d) [A-Z]+( UNSIGNED)?")
                    ? INTEGER.matcher(column).replaceFirst(" INTEGER")
                    : column)
        .toList();
  }

  private static String outermost(String sql) {
    String flatter = sql.replaceAll("\\([^()]*\\)", "");
    return flatter.equals(sql) ? sql : outermost(flatter);
  }
}
