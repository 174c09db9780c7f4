package io.quire.it.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Program;
import io.quire.it.rig.Servers;
import io.quire.it.rig.StockClients;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Workspace;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;

/** MySQL's sample database, loaded unedited, with its rentals and payments hashed by customer. */
@LongRun
class SakilaIT {
  private static final Path FOLDER = Workspace.ROOT.resolveSibling("shared/data/sakila");
  private static final String MAP =
      """
        rental: {method: hash, shard_key: customer_id, physical: ["s0.rental_{0..1}", "s1.rental_{2..3}"]}
        payment: {method: hash, shard_key: customer_id, physical: ["s0.payment_{0..1}", "s1.payment_{2..3}"]}
      """;
  private static final String QUERIES =
      """
      SELECT * FROM sales_by_store LIMIT 1
      SELECT * FROM sales_by_store
      SELECT * FROM sales_by_film_category LIMIT 5
      SELECT category FROM sales_by_film_category WHERE total_sales > 4000 ORDER BY category
      SELECT * FROM customer_list
      SELECT * FROM staff_list
      SELECT FID, title, category, LENGTH(actors) FROM film_list
      SELECT actor_id, film_info FROM actor_info WHERE actor_id < 5
      SELECT name, SUM(amount) FROM customer_list JOIN payment ON customer_id = ID GROUP BY ID, name ORDER BY 2 DESC, 1 LIMIT 5
      SELECT table_name, table_type FROM information_schema.tables WHERE table_schema = DATABASE()
      SELECT trigger_name, event_object_table, action_statement FROM information_schema.triggers WHERE trigger_schema = DATABASE()
      SELECT CONCAT_WS(' ', constraint_name, table_name, update_rule, delete_rule) AS rule FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()
      """;

  /** Some fail, by a unique or a foreign key. */
  private static final String WRITES =
      """
      INSERT INTO rental (rental_id, inventory_id, customer_id, staff_id) VALUES (20000, 1, 1, 1)
      INSERT INTO rental (rental_id, inventory_id, customer_id, staff_id) VALUES (20001, 9, 1, 1), (20009, 9, 1, 1)
      INSERT INTO rental (rental_id, rental_date, inventory_id, customer_id, staff_id) VALUES (20002, NULL, 2, 2, 1)
      INSERT INTO rental (rental_id, rental_date, inventory_id, customer_id, staff_id) VALUES (20003, NOW(), 3, 3, 1)
      INSERT INTO rental (rental_id, rental_date, inventory_id, customer_id, staff_id) VALUES (1, NOW(), 4, 4, 1)
      INSERT INTO rental (rental_id, rental_date, inventory_id, customer_id, staff_id) VALUES (20004, NOW(), 1, 9999, 1)
      INSERT INTO payment (payment_id, customer_id, staff_id, rental_id, amount) VALUES (20000, 5, 1, 20003, 1.5)
      INSERT INTO payment (payment_id, customer_id, staff_id, rental_id, amount, payment_date) VALUES (20001, 5, 1, 30000, 1.5, NOW())
      DELETE FROM customer WHERE customer_id = 1
      DELETE FROM inventory WHERE inventory_id = 1
      DELETE FROM rental WHERE rental_id BETWEEN 70 AND 80
      UPDATE rental SET rental_id = 21000 WHERE rental_id = 573
      UPDATE rental SET customer_id = 7 WHERE rental_id BETWEEN 100 AND 110
      UPDATE customer SET customer_id = customer_id + 1000 WHERE customer_id IN (1, 2, 3)
      """;

  @Test
  void itsScriptsAndADumpOfItLoadAndAnswerAsOnOneMySql() throws IOException {
    assumeTrue(Files.isDirectory(FOLDER), "The sample database is not beside the project");
    Path data = Workspace.path("sakila-data.sql");
    try (InputStream packed =
        new GZIPInputStream(Files.newInputStream(FOLDER.resolve("data.sql.gz")))) {
      Files.write(data, packed.readAllBytes());
    }
    Path dump = Workspace.path("sakila-dump.sql");
    SoftAssertions all = new SoftAssertions();
    try (Deployment scripts = new Deployment("sakila", MAP).serve()) {
      load(scripts, FOLDER.resolve("schema.sql"), data);
      succeeds(
          StockClients.mysqldump(
              Servers.shared().oracle(),
              "--routines",
              "--set-gtid-purged=OFF",
              "--result-file=" + dump,
              "sakila"));
      compare(scripts, all);
    }
    try (Deployment restored = new Deployment("sakila", MAP).serve()) {
      all.check(() -> load(restored, dump));
      compare(restored, all);
    }
    all.assertAll();
  }

  private static void load(Deployment deployment, Path... scripts) {
    for (Path script : scripts) {
      succeeds(StockClients.source(Servers.shared().oracle(), "sakila", script));
      succeeds(StockClients.source(deployment.gateway(), "sakila", script));
    }
  }

  private static void succeeds(Program.Outcome outcome) {
    assertThat(outcome.status()).as(outcome.err()).isZero();
  }

  private static void compare(Deployment deployment, SoftAssertions all) {
    try (Twin twin = deployment.twin()) {
      QUERIES.lines().forEach(sql -> all.check(() -> twin.agree(sql)));
      all.check(() -> twin.refused("CALL film_in_stock(1, 1, @count)"));

      WRITES
          .lines()
          .forEach(
              sql ->
                  all.check(
                      () ->
                          Twin.assertSame(
                              sql, twin.gateway().answer(sql), twin.oracle().answer(sql))));
      Stream.of(
              "SELECT rental_id, DATE(rental_date), inventory_id, customer_id, last_update < '2020-01-01' AS old FROM rental",
              "SELECT payment_id, customer_id, rental_id, DATE(payment_date), last_update < '2020-01-01' AS old FROM payment",
              "SELECT COUNT(*) FROM rental",
              "TABLE sales_by_store")
          .forEach(sql -> all.check(() -> twin.agree(sql)));
    }
  }
}
