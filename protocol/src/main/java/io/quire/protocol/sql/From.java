package io.quire.protocol.sql;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A FROM clause, or the tables of an UPDATE or DELETE.
 *
 * @param flat whether each table joins all those before it, with no brackets, RIGHT or NATURAL
 * @param natural whether it has a NATURAL join, which compares columns that it does not name
 * @param operands for each ON clause, where the tables stand that it joins
 */
public record From(
    Span span, List<Table> tables, boolean flat, boolean natural, Map<Span, Span> operands) {
  static final From NONE = new From(Span.EMPTY, List.of(), true, false, Map.of());

  /**
   * One table reference.
   *
   * @param name null for a derived table or a table function
   * @param named from the name to the end of the alias
   * @param body a derived table's query, unless a list renames its columns
   * @param conditions the WHERE and ON clauses without which none of its rows affects the result
   * @param outer whether an outer join may give NULLs in its place
   * @param using the USING list of the join that brings it in
   */
  public record Table(
      @Nullable TableName name,
      String alias,
      Span named,
      Span hints,
      Span body,
      List<Expression> conditions,
      boolean outer,
      List<String> using) {
    /** The parts of its conditions that must all hold. */
    public List<Expression> conjuncts() {
      return conditions.stream().flatMap(condition -> condition.conjuncts().stream()).toList();
    }

    /** Whether it is a derived table or a table function that can read the tables before it. */
    public boolean isLateral(Tokens tokens) {
      return name == null && !tokens.is(named.from(), "(");
    }

    public Span span() {
      return new Span(named.from(), hints.to());
    }
  }

  /** Reads the references in a span, given the WHERE clause that goes with them. */
  static From parse(Tokens tokens, Span span, Span where) {
    return span.size() == 1 && tokens.is(span.from(), "DUAL")
        ? NONE
        : new FromParser(tokens).parse(span, where);
  }

  /** The tables that can be named at a place. An ON clause sees only those that it joins. */
  public List<Table> seenFrom(Span place) {
    for (Map.Entry<Span, Span> on : operands.entrySet()) {
      if (on.getKey().contains(place)) {
        return tables.stream().filter(table -> on.getValue().contains(table.named)).toList();
      }
    }
    return tables;
  }

  /** Whether a column's bare name may mean the columns of two tables that a join has made one. */
  public boolean merges(String column) {
    return natural
        || tables.stream()
            .anyMatch(table -> table.using.stream().anyMatch(column::equalsIgnoreCase));
  }
}
