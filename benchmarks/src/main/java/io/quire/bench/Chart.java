package io.quire.bench;

import java.math.BigDecimal;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;

/** A page's time against its offset, as SVG: one line for each contender, on a scale of powers. */
final class Chart {
  private static final int WIDTH = 840;
  private static final int HEIGHT = 420;
  private static final int LEFT = 80;
  private static final int RIGHT = 560;
  private static final int TOP = 56;
  private static final int BOTTOM = 360;
  private static final int LABEL_HEIGHT = 18;

  /** These stay apart under the common kinds of colour blindness. */
  private static final List<String> COLOURS = List.of("#0072b2", "#666666", "#009e73", "#d55e00");

  private record Line(String name, String colour, TreeMap<Long, Double> times) {
    double last() {
      return times.lastEntry().getValue();
    }
  }

  private final String title;
  private final Map<String, Line> lines = new LinkedHashMap<>();

  Chart(String title) {
    this.title = title;
  }

  void add(String contender, long offset, double milliseconds) {
    String colour = COLOURS.get(lines.size() % COLOURS.size());
    lines
        .computeIfAbsent(contender, name -> new Line(name, colour, new TreeMap<>()))
        .times
        .put(offset, milliseconds);
  }

  String svg() {
    return new Drawing().draw();
  }

  private final class Drawing {
    private final StringBuilder svg = new StringBuilder();
    private final List<Long> offsets =
        lines.values().stream()
            .flatMap(line -> line.times.keySet().stream())
            .distinct()
            .sorted()
            .toList();
    private final List<Double> times =
        lines.values().stream().flatMap(line -> line.times.values().stream()).toList();
    private final int lowest = (int) Math.floor(Math.log10(Collections.min(times)));
    private final int highest = (int) Math.floor(Math.log10(Collections.max(times))) + 1;

    String draw() {
      write(
          "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' font-family='sans-serif' font-size='13' role='img'>",
          WIDTH, HEIGHT);
      write("<title>%s</title><rect width='100%%' height='100%%' fill='white'/>", title);
      write(
          "<text x='%d' y='30' font-size='16'>%s: median time, on a log scale</text>", LEFT, title);
      axes();
      double label = 0;
      for (Line line :
          lines.values().stream().sorted(Comparator.comparing(Line::last).reversed()).toList()) {
        label = Math.max(label + LABEL_HEIGHT, y(line.last()) + 4);
        line(line, label);
      }
      return svg + "</svg>\n";
    }

    private void axes() {
      for (int power = lowest; power <= highest; power++) {
        double y = y(Math.pow(10, power));
        String value =
            BigDecimal.ONE.scaleByPowerOfTen(power < 3 ? power : power - 3).toPlainString();
        write("<path d='M%d %.1fH%d' stroke='#ddd'/>", LEFT, y, RIGHT);
        write(
            "<text x='%d' y='%.1f' text-anchor='end'>%s %s</text>",
            LEFT - 10, y + 4, value, power < 3 ? "ms" : "s");
      }
      for (long offset : offsets) {
        write(
            "<text x='%.1f' y='%d' text-anchor='middle'>%,d</text>",
            x(offset), BOTTOM + 22, offset);
      }
      write(
          "<text x='%d' y='%d' text-anchor='middle'>offset</text>",
          (LEFT + RIGHT) / 2, BOTTOM + 44);
    }

    private void line(Line line, double label) {
      StringJoiner points = new StringJoiner(" ");
      line.times.forEach(
          (offset, time) -> {
            points.add(String.format(Locale.ROOT, "%.1f,%.1f", x(offset), y(time)));
            write("<circle cx='%.1f' cy='%.1f' r='4' fill='%s'/>", x(offset), y(time), line.colour);
          });
      write(
          "<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>", points, line.colour);
      write(
          "<text x='%d' y='%.1f' fill='%s'>%s: %s ms</text>",
          RIGHT + 12, label, line.colour, line.name, Timings.figure(line.last()));
    }

    private double x(long offset) {
      return LEFT
          + (RIGHT - LEFT) * (double) offsets.indexOf(offset) / Math.max(1, offsets.size() - 1);
    }

    private double y(double milliseconds) {
      return BOTTOM - (BOTTOM - TOP) * (Math.log10(milliseconds) - lowest) / (highest - lowest);
    }

    private void write(String format, Object... values) {
      svg.append(String.format(Locale.ROOT, format, values)).append('\n');
    }
  }
}
