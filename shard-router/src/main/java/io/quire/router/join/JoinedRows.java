package io.quire.router.join;

import io.quire.protocol.wire.ColumnDefinition;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Joins the answers of a plan's steps, one after another. It asks no server. */
final class JoinedRows {
  private static final int MOST_JOINED = 10_000;
  private static final int NO_ROW = -1;
  private static final int NULL_VALUE = 0xFB;

  /** One column of the result. */
  private record Cell(int step, int column) {}

  private final JoinPlan plan;
  private final List<StepRows> answers = new ArrayList<>();

  /** Each has, for every step, the number of one of its rows. */
  private List<int[]> joined = new ArrayList<>();

  JoinedRows(JoinPlan plan) {
    this.plan = plan;
  }

  /** How many steps have been joined. */
  int steps() {
    return answers.size();
  }

  /** The values that the rows so far have in a column, without NULL. */
  Set<BigDecimal> values(JoinStep.Place place) {
    Set<BigDecimal> values = new LinkedHashSet<>();
    for (int[] each : joined) {
      BigDecimal value = number(each, place);
      if (value != null) {
        values.add(value);
      }
    }
    return values;
  }

  /** Takes the next step's answer. False if the join cannot be made here after all. */
  boolean add(StepRows answer) {
    int index = answers.size();
    JoinStep step = plan.steps().get(index);
    answers.add(answer);
    if (!answer.fits() || !hasUsableTypes(index, answer)) {
      return false;
    }
    if (index == 0) {
      start(step, answer);
      return plan.sortedBy() == 0 || !answer.isCut();
    }
    return !answer.isCut() && join(index, step, answer);
  }

  private boolean hasUsableTypes(int index, StepRows answer) {
    List<JoinStep.Place> integers = new ArrayList<>(plan.nulls());
    for (int i = 0; i < plan.steps().size(); i++) {
      for (JoinStep.Match match : plan.steps().get(i).matches()) {
        integers.add(new JoinStep.Place(i, match.hidden()));
        integers.add(match.other());
      }
    }
    return integers.stream()
            .allMatch(each -> each.step() != index || answer.isInteger(each.hidden()))
        && plan.sort().stream()
            .map(JoinPlan.Sort::place)
            .allMatch(each -> each.step() != index || answer.isSortable(each.hidden()));
  }

  private void start(JoinStep step, StepRows answer) {
    Set<@Nullable BigDecimal> seen = new HashSet<>();
    for (int row = 0; row < answer.rows().size(); row++) {
      if (step.kind() != JoinStep.Kind.FIRST_DISTINCT
          || seen.add(answer.number(answer.rows().get(row), 0))) {
        int[] first = new int[plan.steps().size()];
        Arrays.fill(first, NO_ROW);
        first[0] = row;
        joined.add(first);
      }
    }
  }

  private boolean join(int index, JoinStep step, StepRows answer) {
    Map<List<@Nullable BigDecimal>, List<Integer>> byKey = new HashMap<>();
    for (int row = 0; row < answer.rows().size(); row++) {
      List<@Nullable BigDecimal> key = new ArrayList<>();
      for (JoinStep.Match match : step.matches()) {
        key.add(answer.number(answer.rows().get(row), match.hidden()));
      }
      byKey.computeIfAbsent(key, any -> new ArrayList<>()).add(row);
    }
    List<int[]> longer = new ArrayList<>();
    for (int[] each : joined) {
      List<@Nullable BigDecimal> key = new ArrayList<>();
      step.matches().forEach(match -> key.add(number(each, match.other())));
      List<Integer> partners = key.contains(null) ? List.of() : byKey.getOrDefault(key, List.of());
      for (int row : kept(step.kind(), partners)) {
        int[] with = each.clone();
        with[index] = row;
        longer.add(with);
      }
      if (longer.size() > MOST_JOINED) {
        return false;
      }
    }
    joined = longer;
    return true;
  }

  private static List<Integer> kept(JoinStep.Kind kind, List<Integer> partners) {
    return switch (kind) {
      case LEFT -> partners.isEmpty() ? List.of(NO_ROW) : partners;
      case EXISTS -> partners.isEmpty() ? List.of() : List.of(NO_ROW);
      case NOT_EXISTS -> partners.isEmpty() ? List.of(NO_ROW) : List.of();
      case FIRST, FIRST_DISTINCT, FIRST_PAGE, INNER -> partners;
    };
  }

  /** After the last step, gives the result. Or gives nothing and says so, if the page is short. */
  boolean give(RowSink sink) {
    joined.removeIf(each -> plan.nulls().stream().anyMatch(place -> number(each, place) != null));
    if (plan.distinct() != JoinPlan.NO_STEP) {
      Set<Integer> seen = new HashSet<>();
      joined =
          new ArrayList<>(joined.stream().filter(each -> seen.add(each[plan.distinct()])).toList());
    }
    if (answers.get(0).isCut() && joined.size() < plan.limit().end()) {
      return false;
    }
    if (plan.sortedBy() > 0 || !plan.sort().isEmpty()) {
      joined.sort(order());
    }
    List<Cell> cells = cells();
    sink.columns(cells.stream().map(this::definition).toList());
    for (long i = plan.limit().offset(); i < Math.min(joined.size(), plan.limit().end()); i++) {
      sink.row(encode(joined.get((int) i), cells));
    }
    return true;
  }

  private Comparator<int[]> order() {
    Comparator<int[]> order =
        Comparator.comparingInt(
            each -> plan.sortedBy() == JoinPlan.NO_STEP ? 0 : each[plan.sortedBy()]);
    for (JoinPlan.Sort term : plan.sort()) {
      Comparator<@Nullable BigDecimal> ascending = Comparator.nullsFirst(Comparator.naturalOrder());
      int sign = term.descending() ? -1 : 1;
      order =
          order.thenComparing(
              (one, other) ->
                  sign * ascending.compare(number(one, term.place()), number(other, term.place())));
    }
    return order;
  }

  private List<Cell> cells() {
    List<Cell> cells = new ArrayList<>();
    int[] items = new int[answers.size()];
    int[] columns = new int[answers.size()];
    for (int step : plan.output()) {
      int width = answers.get(step).width(plan.steps().get(step).items().get(items[step]++));
      for (int i = 0; i < width; i++) {
        cells.add(new Cell(step, columns[step]++));
      }
    }
    return cells;
  }

  private byte[] definition(Cell cell) {
    byte[] own = answers.get(cell.step).definitions().get(cell.column);
    return plan.steps().get(cell.step).kind() == JoinStep.Kind.LEFT
        ? ColumnDefinition.nullable(own)
        : own;
  }

  private byte[] encode(int[] rows, List<Cell> cells) {
    PayloadWriter out = new PayloadWriter();
    for (Cell cell : cells) {
      TextRow row = rowOf(rows, cell.step);
      byte[] value = row == null ? null : row.bytes(cell.column);
      if (value == null) {
        out.fixed(1, NULL_VALUE);
      } else {
        out.lengthEncodedBytes(value);
      }
    }
    return out.build();
  }

  private @Nullable BigDecimal number(int[] rows, JoinStep.Place place) {
    TextRow row = rowOf(rows, place.step());
    return row == null ? null : answers.get(place.step()).number(row, place.hidden());
  }

  private @Nullable TextRow rowOf(int[] rows, int step) {
    return rows[step] == NO_ROW ? null : answers.get(step).rows().get(rows[step]);
  }
}
