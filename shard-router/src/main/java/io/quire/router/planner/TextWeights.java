package io.quire.router.planner;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Collation;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import io.quire.router.sharding.Pruner;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/** The keys of text constants. Only MySQL knows its collations, so home is asked, once for each. */
final class TextWeights {
  private static final int CACHE_BYTES = 16 << 20;
  private static final int LONGEST_TEXT = 4096;
  private static final int PER_QUERY = 500;

  /** The same bytes are another text under another character set or escaping. */
  private record Question(Collation collation, String reading, String token) {}

  private final Cache<Question, String> known =
      Caffeine.newBuilder()
          .maximumWeight(CACHE_BYTES)
          .weigher(
              (Question question, String weights) ->
                  160 + question.token.length() + weights.length())
          .build();

  /** The physical tables in which a WHERE clause can hold: always at least one. */
  Future<List<TableShard>> prune(
      Tokens tokens, Condition where, ShardedTable table, Execution execution) {
    Placement placement = table.placement();
    if (placement == null) {
      return Future.succeededFuture(table.parts());
    }
    Pruner pruner = new Pruner(placement, where);
    return weigh(tokens, pruner.textsToWeigh(), placement.keyType(), execution)
        .map(pruner::tables)
        .map(
            found ->
                found.isEmpty()
                    ? table.parts().subList(0, 1)
                    : found.stream().mapToObj(table.parts()::get).toList());
  }

  /** Leaves out any constant whose key could not be had. */
  Future<Map<Literal, Key>> weigh(
      Tokens tokens, List<Literal> texts, KeyType type, Execution execution) {
    Map<Literal, Key> keys = new HashMap<>();
    Map<Question, List<Literal>> open = new LinkedHashMap<>();
    Variables variables = execution.settings().variables();
    String reading =
        variables.get("character_set_client")
            + " "
            + variables.get("collation_connection")
            + " "
            + tokens.dialect().backslashEscapes();
    for (Literal text : texts) {
      Question question =
          new Question(
              requireNonNull(type.column().collation()),
              reading,
              tokens.latin1(text.span().from()));
      String weights = known.getIfPresent(question);
      if (weights != null) {
        keys.put(text, type.ofShown(weights));
      } else if (text.text().length() <= LONGEST_TEXT) {
        open.computeIfAbsent(question, each -> new ArrayList<>()).add(text);
      }
    }
    if (open.isEmpty()) {
      return Future.succeededFuture(keys);
    }
    BiConsumer<Question, String> learn =
        (question, weights) -> {
          known.put(question, weights);
          requireNonNull(open.get(question)).forEach(text -> keys.put(text, type.ofShown(weights)));
        };
    List<Question> questions = List.copyOf(open.keySet());
    List<List<Question>> batches = new ArrayList<>();
    for (int from = 0; from < questions.size(); from += PER_QUERY) {
      batches.add(questions.subList(from, Math.min(questions.size(), from + PER_QUERY)));
    }
    return execution
        .transactions()
        .aside(
            execution.home(),
            execution.settings(),
            connection -> Steps.together(batches, batch -> ask(connection, batch, learn)))
        .transform(ignored -> Future.succeededFuture(keys));
  }

  private static Future<List<TextRow>> ask(
      Connection connection, List<Question> batch, BiConsumer<Question, String> learn) {
    String sql =
        batch.stream()
            .map(question -> "HEX(" + question.collation.weightOf(question.token) + ") AS w")
            .collect(Collectors.joining(", ", "SELECT ", " LIMIT 1"));
    return connection
        .rows(sql.getBytes(ISO_8859_1))
        .map(
            rows -> {
              for (int i = 0; i < batch.size(); i++) {
                String weights = rows.get(0).textOrNull(i);
                if (weights != null) {
                  learn.accept(batch.get(i), weights);
                }
              }
              return rows;
            });
  }
}
