package io.quire.router.write.foreignkey;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Tells which physical tables can have a row with some value in a foreign key's columns. */
public record KeyPlacement(
    ShardedTable table, List<String> key, Planner planner, Execution execution) {

  /** By the number of each physical table, the values that it may have. */
  Future<Map<Integer, List<List<String>>>> place(List<List<String>> values) {
    Placement placement = table.placement();
    int column =
        placement == null
            ? -1
            : KeyedTables.columns(table, key).indexOf(placement.keyType().column());
    Map<Integer, List<List<String>>> placed = new TreeMap<>();
    if (placement == null || column < 0) {
      IntStream.range(0, placement == null ? 1 : placement.tables())
          .forEach(part -> placed.put(part, values));
      return Future.succeededFuture(placed);
    }
    return shardKeys(placement.keyType(), values.stream().map(value -> value.get(column)).toList())
        .map(
            keys -> {
              for (int i = 0; i < values.size(); i++) {
                List<String> value = values.get(i);
                keys.get(i)
                    .map(known -> IntStream.of(placement.tableOf(known)))
                    .orElseGet(() -> IntStream.range(0, placement.tables()))
                    .forEach(
                        part -> placed.computeIfAbsent(part, p -> new ArrayList<>()).add(value));
              }
              return placed;
            });
  }

  /** The shard key for each constant, where that can be told. */
  public Future<List<Optional<Key>>> shardKeys(KeyType type, List<String> constants) {
    if (type.column().kind() == TypeKind.INTEGER) {
      return Future.succeededFuture(
          constants.stream().map(each -> Optional.ofNullable(type.parse(each))).toList());
    }
    Tokens tokens = Lexer.lex(String.join(", ", constants).getBytes(UTF_8), dialect());
    List<Optional<Literal>> literals =
        new Expression(tokens, tokens.all())
            .members().stream().map(each -> Optional.ofNullable(each.literal())).toList();
    List<Literal> texts =
        literals.stream().flatMap(Optional::stream).filter(type::goesByWeights).toList();
    return PlanInputFetcher.run(planner, execution, context -> context.keys(tokens, texts, type))
        .map(
            weighed ->
                literals.stream()
                    .map(
                        each ->
                            each.map(
                                literal ->
                                    type.isText() ? weighed.get(literal) : type.stored(literal)))
                    .toList());
  }

  /** The constants need no escaping, so they read alike in every mode. */
  private Dialect dialect() {
    return Dialect.of("utf8mb4", "", execution.catalog().facts().versionNumber());
  }
}
