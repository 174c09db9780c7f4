package io.quire.router.lookup;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.KeyType;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * A value that a condition asks of one lookup index.
 *
 * @param constants one for each of the index's columns
 */
record LookupValue(List<Column> index, List<Literal> constants) {
  /** Bounds the index's query. A longer list is likely to need most tables anyway. */
  static final int MOST = 1000;

  /** Fewer digits than this, and an integer is exact as a double. */
  private static final int EXACT_DIGITS = 16;

  /** Values of which each row that meets a condition has one, or none if there are no such. */
  static List<LookupValue> in(Condition condition, LookupLayout layout) {
    if (condition instanceof Condition.Any any) {
      List<LookupValue> all = new ArrayList<>();
      for (Condition part : any.parts()) {
        List<LookupValue> values = in(part, layout);
        if (values.isEmpty() || all.size() + values.size() > MOST) {
          return List.of();
        }
        all.addAll(values);
      }
      return all;
    }
    List<Condition> conjuncts = Condition.conjuncts(condition);
    return Stream.concat(
            layout.indexes().stream().map(index -> combinations(index, conjuncts)),
            conjuncts.stream().filter(Condition.Any.class::isInstance).map(any -> in(any, layout)))
        .filter(values -> !values.isEmpty())
        .min(Comparator.comparingInt(List::size))
        .orElse(List.of());
  }

  private static List<LookupValue> combinations(List<Column> index, List<Condition> conjuncts) {
    List<List<Literal>> combinations = List.of(List.of());
    for (Column column : index) {
      List<Literal> constants = constants(column, conjuncts);
      if ((long) combinations.size() * constants.size() > MOST) {
        return List.of();
      }
      combinations =
          combinations.stream()
              .flatMap(
                  start ->
                      constants.stream()
                          .map(last -> Stream.concat(start.stream(), Stream.of(last)).toList()))
              .toList();
    }
    return combinations.stream().map(constants -> new LookupValue(index, constants)).toList();
  }

  private static List<Literal> constants(Column column, List<Condition> conjuncts) {
    for (Condition conjunct : conjuncts) {
      if (conjunct instanceof Condition.Test test
          && test.comparison() == Condition.Comparison.IN
          && column.isNamed(test.column().name())
          && comparesExactly(new KeyType(column), test.values())) {
        return test.values();
      }
    }
    return List.of();
  }

  /**
   * A NULL may stand for {@code <=>}, and beside a string MySQL may compare integers as doubles.
   */
  private static boolean comparesExactly(KeyType type, List<Literal> constants) {
    boolean mayRound =
        type.column().kind() == TypeKind.INTEGER
            && constants.stream().anyMatch(each -> each.kind() == Literal.Kind.STRING)
            && constants.stream().anyMatch(each -> each.text().length() >= EXACT_DIGITS);
    return !mayRound
        && constants.stream()
            .allMatch(
                each ->
                    type.isText()
                        ? type.goesByWeights(each)
                        : each.kind() != Literal.Kind.NULL && type.compared(each) != null);
  }

  /** Its hash. Only MySQL knows its collations, so the shard weighs the text. */
  Fragment hashSql(Tokens tokens) {
    List<String> canonical = new ArrayList<>();
    for (int i = 0; i < index.size(); i++) {
      KeyType type = new KeyType(index.get(i));
      Literal constant = constants.get(i);
      canonical.add(
          type.isText()
              ? LookupLayout.canonicalSql(
                  type.column(), new Expression(tokens, constant.span()).sql().bytes())
              : "X'" + requireNonNull(type.compared(constant)).hex() + "'");
    }
    return new Fragment(LookupLayout.hashSql(index, canonical));
  }

  /** Adds the condition that a row has this value. */
  SqlBuilder addTest(SqlBuilder sql) {
    for (int i = 0; i < index.size(); i++) {
      sql.add((i == 0 ? "(" : " AND ") + SqlBuilder.quoted(index.get(i).name()) + " = ")
          .add(constants.get(i).span());
    }
    return sql.add(")");
  }
}
