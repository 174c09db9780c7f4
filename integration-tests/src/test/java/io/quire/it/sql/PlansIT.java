package io.quire.it.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Workspace;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/**
 * Each statement of {@code plans.txt} has exactly the plan that follows it there. A run leaves the
 * plans that it found in a file of that name among its logs.
 */
class PlansIT {
  @AutoClose private Deployment deployment;
  @AutoClose private Client client;

  @TestFactory
  Stream<DynamicTest> eachStatementHasItsPlan() throws IOException {
    deployment =
        new Deployment(
            "plans",
            """
            t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1], count_by: [g] }
            u: { method: mod, shard_key: k, physical: [s0.u_0, s1.u_1] }
            x: { method: mod, shard_key: k, physical: [s1.x_0, s0.x_1] }
            b: { method: broadcast }
            """);
    client = deployment.serve().connect();
    client.run(
        "CREATE TABLE t (id INT PRIMARY KEY, k INT, create_time DATETIME, g INT, v INT, KEY by_time (create_time))",
        "CREATE TABLE u (k INT PRIMARY KEY, w INT)",
        "CREATE TABLE x (k INT PRIMARY KEY, w INT)",
        "CREATE TABLE b (g INT PRIMARY KEY, name VARCHAR(9))",
        "CREATE TABLE p (k INT PRIMARY KEY, note VARCHAR(9))");
    List<DynamicTest> tests = new ArrayList<>();
    StringJoiner found = new StringJoiner("\n\n", "", "\n");
    try (InputStream file = PlansIT.class.getResourceAsStream("plans.txt")) {
      for (String entry : new String(file.readAllBytes(), UTF_8).strip().split("\n\n", -1)) {
        List<String> lines = entry.lines().toList();
        String actual =
            lines.get(0)
                + "\n"
                + lines.get(1)
                + "\n"
                + client.plan(lines.get(1)).replace("`", "").indent(2).stripTrailing();
        found.add(actual);
        tests.add(dynamicTest(lines.get(0), () -> assertThat(actual).isEqualTo(entry)));
      }
    }
    Files.writeString(Workspace.path("plans.txt"), found.toString());
    return tests.stream();
  }
}
