package io.quire.it;

import static io.quire.it.rig.Deployment.eightTables;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/**
 * Faults that users of other sharding proxies have reported. Each statement of {@code cases.sql}
 * gets the oracle's answer, or error 1235 if {@code cases-refused.sql} lists it under its case.
 */
class CasesIT {
  private static final String CASE = "-- case: ";

  @AutoClose private Deployment deployment;

  @TestFactory
  Stream<DynamicTest> eachStatementGetsTheOraclesAnswerOrAListedRefusal() throws IOException {
    // The cases' table b is a plain table here, until there are broadcast tables.
    deployment =
        new Deployment(
            "cases",
            eightTables("t", "hash", "k")
                + eightTables("u", "hash", "k")
                + """
                r:
                  method: range
                  shard_key: create_time
                  bounds: ["2024-01-01", "2024-07-01", "2025-01-01"]
                  physical: [s0.r_0, s1.r_1, s0.r_2, s1.r_3]
                """);
    deployment.serve();
    Map<String, List<String>> refused = read("cases-refused.sql");
    return read("cases.sql").entrySet().stream()
        .map(
            each ->
                dynamicTest(
                    each.getKey(),
                    () -> run(each.getValue(), refused.getOrDefault(each.getKey(), List.of()))));
  }

  @Test
  void refusalsAreListedOnlyForCasesThatExist() throws IOException {
    assertThat(read("cases.sql").keySet()).containsAll(read("cases-refused.sql").keySet());
  }

  private void run(List<String> statements, List<String> listed) {
    List<String> refused = new ArrayList<>();
    try (Twin twin = deployment.twin()) {
      for (String table : List.of("t", "u", "r", "b")) {
        twin.agree("DROP TABLE IF EXISTS " + table);
      }
      for (String sql : statements) {
        if (sql.startsWith("REPLACE INTO t ")) {
          // A known difference, listed in docs/sql.md: on a table with a delete trigger, such as
          // the counter's, MySQL reports a row replaced by an equal one as 2 rows instead of 1.
          twin.oracle()
              .run("CREATE TRIGGER IF NOT EXISTS idle AFTER DELETE ON t FOR EACH ROW DO 0");
        }
        Answer answer = twin.gateway().answer(sql);
        if (answer instanceof Answer.Failure failure && failure.code() == Twin.NOT_SUPPORTED) {
          refused.add(sql);
        } else {
          Twin.assertSame(sql, answer, twin.oracle().answer(sql));
        }
      }
    }
    assertThat(refused).as("statements refused with 1235").containsExactlyElementsOf(listed);
  }

  private static Map<String, List<String>> read(String resource) throws IOException {
    Map<String, List<String>> cases = new LinkedHashMap<>();
    try (InputStream file = CasesIT.class.getResourceAsStream(resource)) {
      List<String> statements = new ArrayList<>();
      for (String line : new String(file.readAllBytes(), UTF_8).lines().toList()) {
        if (line.startsWith(CASE)) {
          statements = new ArrayList<>();
          cases.put(line.substring(CASE.length()), statements);
        } else if (!line.isBlank() && !line.startsWith("--")) {
          statements.add(line);
        }
      }
    }
    return cases;
  }
}
