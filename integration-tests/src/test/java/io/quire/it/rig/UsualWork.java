package io.quire.it.rig;

import java.io.IOException;
import java.io.UncheckedIOException;

/** Takes one gateway through the code that most tests need, so that it loads those classes. */
final class UsualWork {
  private static final String TABLES =
      """
      t: { method: hash, shard_key: k, physical: [s0.t_0, s1.t_1], count_by: [g] }
      u: { method: mod, shard_key: id, physical: [s0.u_0, s1.u_1] }
      b: { method: broadcast }
      """;

  private static final String[] SCHEMA = {
    "CREATE TABLE b (id INT PRIMARY KEY, name VARCHAR(9))",
    "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, k INT, g INT, name VARCHAR(9) UNIQUE, create_time DATETIME, KEY (create_time, id))",
    "CREATE TABLE u (id INT PRIMARY KEY, t_id INT, FOREIGN KEY (t_id) REFERENCES t (id) ON DELETE CASCADE)",
    "ALTER TABLE t ADD amount DECIMAL(9, 2)",
    "CREATE VIEW v AS SELECT id, g FROM t",
    "SET time_zone = '+01:00', @a = 1",
    "SHOW TABLES",
    "SHOW CREATE TABLE t",
    "SHOW PROCESSLIST"
  };

  private static final String[] STATEMENTS = {
    "INSERT INTO b VALUES (1, 'a')",
    "INSERT INTO t (k, g, name, create_time) VALUES (1, 1, 'a', NOW()), (2, 1, 'b', NOW()), (3, 2, 'c', NOW())",
    "INSERT INTO t (k, name) VALUES (4, 'a') ON DUPLICATE KEY UPDATE g = g + 1",
    "BEGIN",
    "INSERT INTO u SELECT id, id FROM t",
    "UPDATE t SET k = k + 1, amount = 1.5 WHERE g > 0 ORDER BY id LIMIT 2",
    "SELECT * FROM t WHERE k IN (1, 2) FOR UPDATE",
    "COMMIT",
    "SELECT * FROM u WHERE id = 1",
    "SELECT * FROM t ORDER BY create_time, id LIMIT 5000, 5",
    "SELECT DISTINCT name FROM t ORDER BY name DESC LIMIT 2",
    "SELECT COUNT(*) FROM t",
    "SELECT COUNT(*) FROM t WHERE g = 1 AND create_time > '2024-01-01'",
    "SELECT g, SUM(amount), AVG(id) FROM t GROUP BY 1 HAVING COUNT(*) > 0",
    "SELECT v.id, b.name FROM v JOIN u ON u.t_id = v.g LEFT JOIN b ON b.id = u.id",
    "SELECT id FROM t WHERE g IN (SELECT id FROM u) UNION ALL SELECT id FROM u",
    "EXPLAIN SELECT COUNT(*) FROM t",
    "SHOW WARNINGS",
    "DELETE FROM t WHERE id > 0",
    "TRUNCATE b"
  };

  private UsualWork() {}

  static void run() {
    Deployment deployment = new Deployment("class_archive", TABLES);
    // A cluster of one, since Hazelcast has thousands of classes.
    try (Gateways cluster = new Gateways(deployment, 1, "").serve();
        Client text = cluster.get(0).connect();
        Client binary = cluster.get(0).connect(Client.BINARY)) {
      text.run(SCHEMA);
      text.run(STATEMENTS);
      binary.run(STATEMENTS);
      AdminClient.of(deployment).metric("quire_cluster_members");
      text.run("DROP VIEW v", "DROP TABLE u", "DROP TABLE t");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
