package io.quire.it.command;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The jar needs nothing beside it. */
class JarIT {
  @Test
  void servesFromAnEmptyFolderAndLeavesNothingThere(@TempDir Path folder) throws IOException {
    String member = "\"127.0.0.1:" + LocalServer.freePort() + "\"";
    try (Deployment deployment =
        new Deployment("jar", "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }")) {
      deployment.setMap(
          deployment.map() + "cluster: { bind: %s, members: [%s] }\n".formatted(member, member));
      try (Client client = deployment.serveFromCopyIn(folder).connect()) {
        client.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1), (2), (3)");
        assertThat(client.column("SELECT id FROM t ORDER BY id LIMIT 1, 2"))
            .containsExactly("2", "3");
      }
      assertThat(deployment.process().log()).doesNotContain("Cannot reach", "Exception", "SLF4J");
    }
    assertThat(folder.toFile().list()).containsExactly("quire.jar");
  }
}
