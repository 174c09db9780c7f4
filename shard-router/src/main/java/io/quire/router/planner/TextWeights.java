package io.quire.router.planner;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Collation;
import io.quire.router.sharding.Key;
import io.quire.router.sharding.KeyType;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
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

  /** The weights of some texts. Any that home cannot give is left out. */
  private record Weights(Cache<Question, String> known, List<Question> questions)
      implements Input<Map<Question, String>> {
    @Override
    public Future<Map<Question, String>> fetch(Execution execution) {
      Map<Question, String> found = new HashMap<>(known.getAllPresent(questions));
      List<Question> open =
          questions.stream().filter(each -> !found.containsKey(each)).distinct().toList();
      List<List<Question>> batches = new ArrayList<>();
      for (int from = 0; from < open.size(); from += PER_QUERY) {
        batches.add(open.subList(from, Math.min(open.size(), from + PER_QUERY)));
      }
      BiConsumer<Question, String> learn =
          (question, weights) -> {
            known.put(question, weights);
            found.put(question, weights);
          };
      return execution
          .transactions()
          .aside(
              execution.home(),
              execution.settings(),
              connection -> Steps.together(batches, batch -> ask(connection, batch, learn)))
          .transform(ignored -> Future.succeededFuture(found));
    }
  }

  Map<Literal, Key> keys(Tokens tokens, List<Literal> texts, KeyType type, PlanContext context) {
    Variables variables = context.session().settings().variables();
    String reading =
        variables.get("character_set_client")
            + " "
            + variables.get("collation_connection")
            + " "
            + tokens.dialect().backslashEscapes();
    Collation collation = requireNonNull(type.column().collation());
    List<Literal> asked =
        texts.stream().filter(text -> text.text().length() <= LONGEST_TEXT).toList();
    List<Question> questions =
        asked.stream()
            .map(
                text ->
                    new Question(
                        collation, reading, new Expression(tokens, text.span()).sql().bytes()))
            .toList();
    Map<Question, String> weights = known.getAllPresent(questions);
    if (!weights.keySet().containsAll(questions)) {
      weights = context.require(new Weights(known, questions));
    }
    Map<Literal, Key> keys = new HashMap<>();
    for (int i = 0; i < asked.size(); i++) {
      String shown = weights.get(questions.get(i));
      if (shown != null) {
        keys.put(asked.get(i), type.ofShown(shown));
      }
    }
    return keys;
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
