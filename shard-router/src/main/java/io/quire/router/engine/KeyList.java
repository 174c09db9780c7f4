package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.backend.StatementTemplate;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.Placement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * A list of integer shard keys that every row must be in. Each table needs only its own keys, and
 * would search its index for the others in vain.
 *
 * @param span from the first value to the last
 */
record KeyList(Span span, List<Literal> values, Placement placement) {
  /** Beside a string, MySQL may compare integers as doubles, which hold no more digits. */
  private static final int MOST_DIGITS_IN_A_STRING = 15;

  static @Nullable KeyList of(Scan scan) {
    Placement placement = scan.table().placement();
    if (placement == null
        || placement.keyType().column().kind() != TypeKind.INTEGER
        || !scan.joins().isEmpty()) {
      return null;
    }
    for (Expression conjunct : scan.select().where().conjuncts()) {
      Comparison comparison = conjunct.comparison();
      if (comparison != null
          && comparison.operator() == Comparison.Operator.IN
          && conjunct.condition() instanceof Condition.Test test
          && test.values().size() > 1
          && test.column().belongsTo(scan.select().alias())
          && placement.keyType().column().isNamed(test.column().name())) {
        Span bracketed = comparison.right().span();
        return new KeyList(
            new Span(bracketed.from() + 1, bracketed.to() - 1), test.values(), placement);
      }
    }
    return null;
  }

  /** The same statements with each table's own list, which also spares it locks on gaps. */
  Function<TableShard, SqlBuilder> narrowing(
      Function<TableShard, SqlBuilder> query, Tokens tokens) {
    IntFunction<byte[]> lists = byTable(new QueryFingerprint(tokens));
    return part ->
        new SqlBuilder(tokens)
            .add(
                new StatementTemplate(query.apply(part).buildAround(List.of(span)).pieces())
                    .filled(gap -> lists.apply(part.position())));
  }

  /** For each table's position, the SQL of its list in this query. */
  IntFunction<byte[]> byTable(QueryFingerprint query) {
    List<Literal> own = new ArrayList<>(values);
    own.replaceAll(query::inPlaceOf);
    boolean hasString = own.stream().anyMatch(value -> value.kind() == Literal.Kind.STRING);
    Map<Integer, StringJoiner> lists = new HashMap<>();
    for (Literal value : own) {
      Key key = placement.keyType().compared(value);
      if (key == null
          || key.isNull()
          || (hasString && value.text().length() > MOST_DIGITS_IN_A_STRING)) {
        lists.clear();
        break;
      }
      lists
          .computeIfAbsent(placement.tableOf(key), position -> new StringJoiner(","))
          .add(value.kind() == Literal.Kind.STRING ? "'" + value.text() + "'" : value.text());
    }
    return position -> {
      StringJoiner list = lists.get(position);
      return list == null
          ? new SqlBuilder(query.tokens()).add(span).build()
          : list.toString().getBytes(US_ASCII);
    };
  }
}
