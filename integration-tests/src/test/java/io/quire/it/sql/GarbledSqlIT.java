package io.quire.it.sql;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Wire;
import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.CommandCode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/**
 * Seeded damage to statements of every kind, for the parsers and planners that need a catalog. Any
 * answer will do except none, or a failure inside the gateway.
 */
@LongRun
class GarbledSqlIT {
  private static final String DATABASE = "garbled";
  private static final int ROUNDS = 1500;
  private static final String INTERNAL = "error 1105";

  /** A blank parts the pieces that are shuffled. */
  private static final List<String> STATEMENTS =
      """
      SELECT id , t.v AS `w` FROM garbled . t WHERE id IN ( 1 , '2' ) OR v BETWEEN - 1 AND 2e0 ORDER BY create_time DESC , 1 LIMIT 2 , 3
      SELECT v , COUNT ( * ) , AVG ( DISTINCT id ) FROM t GROUP BY v HAVING SUM ( id ) > 1 ORDER BY 2 LIMIT 1
      WITH c AS ( SELECT * FROM t ) SELECT a . id FROM c a LEFT JOIN t b USING ( id ) WHERE EXISTS ( SELECT 1 FROM plain ) UNION SELECT 1
      SELECT COUNT ( * ) FROM t WHERE create_time >= DATE '2024-01-01' AND v IS NULL FOR UPDATE
      SELECT table_name , LAST_INSERT_ID ( ) , @@session.time_zone FROM information_schema . tables x WHERE table_schema = DATABASE ( )
      INSERT IGNORE INTO t ( id , v ) VALUES ( NULL , DEFAULT ) , ( 1 + 1 , 2 ) AS n ON DUPLICATE KEY UPDATE v = n.v
      REPLACE t SET id = 3 , v = @a
      UPDATE t SET v = v + 1 WHERE id = 3 ORDER BY v LIMIT 1
      DELETE FROM t WHERE id > 100
      SET @a := 1 , SESSION time_zone = '+01:00' , NAMES utf8mb4 COLLATE utf8mb4_bin
      SET TRANSACTION ISOLATION LEVEL READ COMMITTED , READ WRITE
      SHOW FULL COLUMNS FROM t IN garbled LIKE 'i%'
      SHOW TABLE STATUS WHERE name = 't'
      SHOW WARNINGS LIMIT 1 , 2
      EXPLAIN SELECT * FROM t WHERE id = 1
      PREPARE p FROM 'SELECT*FROM`t`WHERE`id`=?' ; EXECUTE p USING @a ; DEALLOCATE PREPARE p
      START TRANSACTION READ ONLY ; SAVEPOINT s ; ROLLBACK TO s ; COMMIT AND NO CHAIN
      LOCK TABLES t AS u READ , plain WRITE ; UNLOCK TABLES
      ALTER TABLE absent ADD COLUMN w INT DEFAULT 1 , RENAME INDEX i TO j
      CREATE INDEX i ON t ( nothing DESC )
      """
          .lines()
          .toList();

  private static final List<String> PIECES = List.of(String.join(" ", STATEMENTS).split(" "));

  @Test
  void everyStatementIsAnswered() throws IOException {
    try (Deployment deployment = new Deployment(DATABASE, eightTables("t", "hash", "id")).serve();
        Client client = deployment.connect();
        Wire wire =
            Wire.to(deployment.gateway(), DATABASE, Wire.USUAL | Capability.MULTI_STATEMENTS)) {
      client.run(
          "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v INT, create_time DATETIME)",
          "CREATE TABLE plain (id INT)",
          "INSERT INTO t (v) VALUES (1), (1), (2), (NULL)");
      Random random = new Random(20_240_229);
      List<String> failed = new ArrayList<>();
      for (int round = 0; round < ROUNDS; round++) {
        String sql = garble(STATEMENTS.get(round % STATEMENTS.size()), random);
        if (wire.query(sql).contains(INTERNAL)
            || (round % 3 == 0 && wire.prepare(sql).lines().contains(INTERNAL))) {
          failed.add(sql);
        }
        wire.send(CommandCode.RESET_CONNECTION, new byte[0]).replies().results();
      }
      assertThat(failed).isEmpty();
    }
  }

  private static String garble(String statement, Random random) {
    List<String> pieces = new ArrayList<>(List.of(statement.split(" ")));
    for (int edits = 1 + random.nextInt(2); edits > 0 && !pieces.isEmpty(); edits--) {
      int at = random.nextInt(pieces.size());
      String other = PIECES.get(random.nextInt(PIECES.size()));
      switch (random.nextInt(4)) {
        case 0 -> pieces.add(at, other);
        case 1 -> pieces.set(at, other);
        case 2 -> pieces.subList(at, Math.min(pieces.size(), at + 1 + random.nextInt(3))).clear();
        default -> pieces.subList(at, pieces.size()).clear();
      }
    }
    return String.join(" ", pieces);
  }
}
