package io.quire.it.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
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
import org.junit.jupiter.api.TestFactory;

/**
 * Faults that users of other sharding proxies have reported. Each statement gets the oracle's
 * answer, in the text and the binary protocol.
 */
class CasesIT {

  private static final String CASE = "-- case: ";

  @AutoClose private Deployment deployment;

  @TestFactory
  Stream<DynamicTest> eachStatementGetsTheOraclesAnswer() throws IOException {

    deployment =
        new Deployment(
            "cases",
            hashed("t")
                + hashed("u")
                + """
                r:
                  method: range
                  shard_key: create_time
                  bounds: ["2024-01-01", "2024-07-01", "2025-01-01"]
                  physical: [s0.r_0, s1.r_1, s0.r_2, s1.r_3]
                b: { method: broadcast }
                """);
    deployment.serve();
    Map<String, List<String>> cases = read("cases.sql");
    cases.putAll(read("more-cases.sql"));
    cases.putAll(read("session-cases.sql"));
    cases.putAll(read("writes.sql"));
    cases.keySet().removeIf(name -> !name.matches(System.getProperty("quire.cases", ".*")));
    return cases.entrySet().stream()
        .flatMap(
            each ->
                Stream.of(
                    dynamicTest(each.getKey() + ", text", () -> run(each.getValue())),
                    dynamicTest(
                        each.getKey() + ", binary", () -> run(each.getValue(), Client.BINARY))));
  }

  private static String hashed(String table) {
    int each = Boolean.getBoolean(LongRun.PROPERTY) ? 4 : 2;
    return "%1$s: { method: hash, shard_key: k, physical: [\"s{0..1}.%1$s_{0..%2$d}\"] }\n"
        .formatted(table, each - 1);
  }

  private void run(List<String> statements, String... options) {
    try (Twin twin = deployment.twin(options)) {
      for (String table : List.of("s", "t", "u", "r", "b", "p")) {
        twin.agree("DROP TABLE IF EXISTS " + table);
      }
      for (String sql : statements) {
        Twin.assertSame(sql, twin.gateway().answer(sql), twin.oracle().answer(sql));
      }
    }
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
