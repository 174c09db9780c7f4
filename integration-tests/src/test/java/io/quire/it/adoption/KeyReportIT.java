package io.quire.it.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What {@code check} says of keys and triggers is what the gateway then does. */
class KeyReportIT {
  private static final String TABLES =
      """
      old: { method: mod, shard_key: k, physical: [s0.old_0, s0.old_1], ids: shard }
      users: { method: mod, shard_key: id, physical: [s0.users_0, s1.users_1] }
      orders: { method: mod, shard_key: k, physical: [s0.orders_0, s1.orders_1] }
      """;

  @Test
  void costsAndRefusalsAreListed() {
    try (Deployment deployment = new Deployment("key_report", TABLES);
        Shards shards = deployment.shards()) {
      shards.s0().run("CREATE TABLE kinds (id INT PRIMARY KEY)");
      for (String table : List.of("old_0", "old_1")) {
        shards
            .s0()
            .run(
                "CREATE TABLE %s (id INT AUTO_INCREMENT PRIMARY KEY, k INT, kind INT, FOREIGN KEY (kind) REFERENCES kinds (id))"
                    .formatted(table));
      }
      shards.s0().run("CREATE TRIGGER moves BEFORE INSERT ON old_0 FOR EACH ROW SET NEW.k = 1");
      List<String> before = shards.objects();
      assertThat(deployment.command("check"))
          .contains(
              "old: the unique key PRIMARY (id) holds only inside each physical table",
              "old: INSERT is refused, since the trigger moves sets k in the shard key.",
              "old: its physical tables have 2 foreign keys of their own");
      assertThat(shards.objects()).isEqualTo(before);

      try (Client client = deployment.serve().connect()) {
        assertThat(client.failure("INSERT INTO old (k) VALUES (0)").code())
            .isEqualTo(Twin.NOT_SUPPORTED);
        client.run(
            "CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(40) UNIQUE)",
            "CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, k INT, buyer INT, UNIQUE (k, buyer), CONSTRAINT bought FOREIGN KEY (buyer) REFERENCES users (id) ON DELETE CASCADE)",
            "INSERT INTO users VALUES (1, 'a')");
        shards.s0().run("CREATE TRIGGER noted AFTER DELETE ON orders_0 FOR EACH ROW DO 1");
      }
      assertThat(deployment.command("check"))
          .contains(
              "users: the unique key email (email) lacks the shard key, so a write that sets it searches all 2 physical tables, on 2 servers.",
              "A generated id costs nothing.",
              "after a search of one physical table of users",
              "searches all 2 physical tables of orders.",
              "users: DELETE is refused where bought would cascade, since that would set off the trigger noted.")
          .doesNotContain("(k, buyer)", "users: the unique key PRIMARY");
    }
  }
}
