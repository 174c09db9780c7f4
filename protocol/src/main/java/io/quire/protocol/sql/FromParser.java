package io.quire.protocol.sql;

import io.quire.protocol.error.Errors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads table references, and works out which conditions each table's rows must meet. */
final class FromParser {
  private static final Set<String> BEFORE_JOIN = Words.of("NATURAL INNER CROSS LEFT RIGHT OUTER");

  /** MySQL itself joins at most 61. */
  private static final int MOST_TABLES = 200;

  /** A reference whose joins are still being read. */
  private static final class Open {
    private final From.Table table;
    private final List<Expression> conditions = new ArrayList<>();
    private List<String> using = List.of();
    private boolean outer;

    Open(From.Table table) {
      this.table = table;
    }
  }

  private final Tokens tokens;
  private final Map<Span, Span> operands = new HashMap<>();
  private int count;
  private boolean flat = true;
  private boolean natural;

  /** Set when joins nest without brackets. No condition is then given to any table. */
  private boolean tangled;

  FromParser(Tokens tokens) {
    this.tokens = tokens;
  }

  From parse(Span span, Span where) {
    List<Open> found = list(span);
    restrict(found, where);
    List<From.Table> tables = new ArrayList<>();
    for (Open each : found) {
      From.Table table = each.table;
      tables.add(
          new From.Table(
              table.name(),
              table.alias(),
              table.named(),
              table.hints(),
              table.body(),
              tangled ? List.of() : List.copyOf(each.conditions),
              tangled || each.outer,
              each.using));
    }
    return new From(span, List.copyOf(tables), flat && !tangled, natural, Map.copyOf(operands));
  }

  private List<Open> list(Span span) {
    List<Open> all = new ArrayList<>();
    List<Span> operands = tokens.split(span);
    operands.forEach(operand -> all.addAll(joins(operand)));
    flat &= operands.size() == 1 || all.stream().allMatch(each -> each.using.isEmpty());
    return all;
  }

  private List<Open> joins(Span span) {
    Cursor in = new Cursor(tokens, span.from());
    List<Open> left = new ArrayList<>(factor(in));
    while (in.at() < span.to()) {
      if (in.sees("ON") || in.sees("USING")) {
        tangled = true;
        natural |= in.sees("USING");
        in = new Cursor(tokens, nextJoin(in.at() + 1, span.to()));
        continue;
      }
      Set<String> kind = in.acceptAny(BEFORE_JOIN);
      if (!in.accept("STRAIGHT_JOIN")) {
        in.expect("JOIN");
      }
      List<Open> right = factor(in);
      Span on = Span.EMPTY;
      if (in.accept("ON")) {
        on = new Span(in.at(), nextJoin(in.at(), span.to()));
        operands.put(on, new Span(span.from(), on.from()));
        in = new Cursor(tokens, on.to());
      } else if (in.accept("USING")) {
        right.get(0).using = tokens.split(in.bracketed()).stream().map(this::name).toList();
        natural |= right.size() > 1;
      } else {
        tangled |= !kind.contains("NATURAL") && (kind.contains("LEFT") || kind.contains("RIGHT"));
      }
      join(kind, left, right, on);
      left.addAll(right);
    }
    return left;
  }

  private void join(Set<String> kind, List<Open> left, List<Open> right, Span on) {
    natural |= kind.contains("NATURAL");
    flat &= !kind.contains("NATURAL") && !kind.contains("RIGHT");
    if (kind.contains("LEFT") || kind.contains("RIGHT")) {
      List<Open> inner = kind.contains("LEFT") ? right : left;
      restrict(inner, on);
      inner.forEach(each -> each.outer = true);
    } else {
      restrict(left, on);
      restrict(right, on);
    }
  }

  /** Dropping a row of an outer join's inner side would bring a row of NULLs in its place. */
  private void restrict(List<Open> tables, Span condition) {
    for (Open each : tables) {
      if (!each.outer && !condition.isEmpty()) {
        each.conditions.add(new Expression(tokens, condition));
      }
    }
  }

  private int nextJoin(int from, int end) {
    int i = from;
    while (i < end && !startsJoin(i)) {
      i = tokens.after(i);
    }
    return i;
  }

  private boolean startsJoin(int index) {
    return tokens.is(index, "JOIN")
        || tokens.is(index, "STRAIGHT_JOIN")
        || tokens.is(index, "ON")
        || tokens.is(index, "USING")
        || (BEFORE_JOIN.contains(tokens.keyword(index)) && !tokens.is(index + 1, "("));
  }

  private List<Open> factor(Cursor in) {
    if (++count > MOST_TABLES) {
      throw Errors.unsupported("joining more than " + MOST_TABLES + " tables");
    }
    int from = in.at();
    if (in.accept("{", "OJ")) {
      flat = false;
      in.skipTo(tokens.after(from));
      return list(new Span(from + 2, in.at() - 1));
    }
    boolean function = !in.accept("LATERAL") && in.accept("JSON_TABLE");
    if (!in.sees("(")) {
      return List.of(named(in));
    }
    Span inside = in.bracketed();
    String alias = Select.alias(tokens, in);
    if (alias == null && !function && !Words.QUERIES.contains(tokens.keyword(inside.from()))) {
      flat = false;
      return list(inside);
    }
    boolean renamed = in.sees("(") && !in.bracketed().isEmpty();
    return List.of(
        open(
            null,
            Objects.requireNonNullElse(alias, ""),
            from,
            in,
            function || renamed ? Span.EMPTY : inside));
  }

  private Open named(Cursor in) {
    int from = in.at();
    TableName name = in.tableName();
    if (in.sees("PARTITION")) {
      throw Errors.unsupported("PARTITION in a statement that names a sharded table");
    }
    String alias = Objects.requireNonNullElse(Select.alias(tokens, in), name.name());
    return open(name, alias, from, in, Span.EMPTY);
  }

  private static Open open(@Nullable TableName name, String alias, int from, Cursor in, Span body) {
    Span hints = Select.hints(in);
    return new Open(
        new From.Table(
            name, alias, new Span(from, hints.from()), hints, body, List.of(), false, List.of()));
  }

  private String name(Span span) {
    return new Cursor(tokens, span.from()).name();
  }
}
