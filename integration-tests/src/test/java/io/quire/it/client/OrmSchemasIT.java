package io.quire.it.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Dialogue;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Program;
import io.quire.it.rig.StockClients;
import io.quire.it.rig.Twin;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.JoinColumn;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.Table;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.annotations.OnDelete;
import org.hibernate.annotations.OnDeleteAction;
import org.hibernate.cfg.Configuration;
import org.hibernate.exception.ConstraintViolationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * ORMs make their own schemas, with foreign and unique keys, and their inserts, upserts,
 * reassignments and cascading deletes give what they give on one MySQL.
 */
@LongRun
class OrmSchemasIT {
  @Entity(name = "Buyer")
  @Table(name = "buyers")
  static class Buyer {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;

    @Column(unique = true)
    String email;
  }

  @Entity(name = "Sale")
  @Table(name = "sales")
  static class Sale {
    @Id long id;

    @Column(unique = true)
    String code;

    @ManyToOne(optional = false)
    @JoinColumn(name = "buyer_id")
    @OnDelete(action = OnDeleteAction.CASCADE)
    Buyer buyer;
  }

  @Entity(name = "Refund")
  @Table(name = "refunds")
  static class Refund {
    @Id long id;

    @ManyToOne Sale sale;
  }

  @TempDir private Path folder;

  private static String hashed(String table, String key) {
    return "%1$s: { method: hash, shard_key: %2$s, physical: [s0.%1$s_0, s1.%1$s_1, s1.%1$s_2] }\n"
        .formatted(table, key);
  }

  @Test
  void django() throws Exception {
    Path script = script("django_shop.py");
    String map =
        hashed("auth_user", "id")
            + hashed("shop_order", "user_id")
            + hashed("shop_line", "order_id")
            + "shop_country: { method: broadcast }";
    alike(
        "orm_django",
        map,
        (server, notes) -> note(StockClients.django(server, "orm_django", script), notes));
  }

  @Test
  void sequelize() throws Exception {
    Path script = script("sequelize_shop.js");
    String map =
        hashed("customers", "id")
            + hashed("orders", "customerId")
            + "countries: { method: broadcast }";
    alike(
        "orm_sequelize",
        map,
        (server, notes) -> note(StockClients.sequelize(server, "orm_sequelize", script), notes));
  }

  @Test
  void hibernate() throws Exception {
    alike(
        "orm_hibernate",
        hashed("buyers", "id") + hashed("sales", "buyer_id"),
        (server, notes) -> {
          try (SessionFactory factory = hibernate(server, "create-only")) {
            write(factory, notes);
          }
          // It finds its keys through JDBC, and so adds none.
          try (SessionFactory factory = hibernate(server, "update")) {
            factory.inTransaction(session -> noteKeys(session, notes));
          }
        });
  }

  private static void write(SessionFactory factory, List<Object> notes) {
    List<Buyer> buyers = new ArrayList<>();
    Consumer<Consumer<Session>> step =
        work -> {
          try {
            factory.inTransaction(work);
          } catch (ConstraintViolationException refusal) {
            notes.add(refusal.getErrorCode() + " " + refusal.getConstraintName());
          }
          factory.inTransaction(
              session ->
                  session
                      .createSelectionQuery(
                          "select id, code, buyer.email from Sale s order by s.id", Object[].class)
                      .getResultList()
                      .forEach(row -> notes.add(Arrays.toString(row))));
        };
    step.accept(
        session -> {
          for (int i = 0; i < 4; i++) {
            Buyer buyer = new Buyer();
            buyer.email = "b" + i;
            session.persist(buyer);
            buyers.add(buyer);
            session.persist(sale(i, "s" + i, buyer));
          }
          Refund refund = new Refund();
          refund.sale = session.find(Sale.class, 3L);
          session.persist(refund);
        });
    for (Buyer buyer : buyers) {
      step.accept(session -> session.persist(sale(9, "S0", session.getReference(buyer))));
      step.accept(session -> session.merge(sale(5, "merged", buyer)));
      step.accept(
          session ->
              session
                  .createMutationQuery(
                      "insert into Sale (id, code, buyer) values (6, 'upserted', :b) on conflict do update set buyer = excluded.buyer")
                  .setParameter("b", buyer)
                  .executeUpdate());
    }
    step.accept(
        session -> session.persist(sale(9, "lost", session.getReference(Buyer.class, 999_999L))));
    step.accept(
        session -> session.find(Sale.class, 3L).buyer = session.getReference(buyers.get(0)));
    for (Buyer buyer : buyers) {
      step.accept(session -> session.remove(session.find(Buyer.class, buyer.id)));
    }
  }

  private static void noteKeys(Session session, List<Object> notes) {
    session.doWork(
        connection -> {
          DatabaseMetaData about = connection.getMetaData();
          String database = connection.getCatalog();
          for (String table : List.of("buyers", "sales", "refunds")) {
            for (ResultSet keys :
                List.of(
                    about.getImportedKeys(database, null, table),
                    about.getExportedKeys(database, null, table))) {
              try (keys) {
                while (keys.next()) {
                  for (int i = 1; i <= keys.getMetaData().getColumnCount(); i++) {
                    notes.add(keys.getString(i));
                  }
                }
              }
            }
          }
        });
  }

  private static Sale sale(long id, String code, Buyer buyer) {
    Sale sale = new Sale();
    sale.id = id;
    sale.code = code;
    sale.buyer = buyer;
    return sale;
  }

  private static SessionFactory hibernate(MySql server, String schemaAction) {
    return new Configuration()
        .addAnnotatedClass(Buyer.class)
        .addAnnotatedClass(Sale.class)
        .addAnnotatedClass(Refund.class)
        .setProperty(
            "jakarta.persistence.jdbc.url",
            "jdbc:mysql://127.0.0.1:%d/orm_hibernate?socketTimeout=120000".formatted(server.port()))
        .setProperty("jakarta.persistence.jdbc.user", server.user())
        .setProperty("jakarta.persistence.jdbc.password", server.password())
        .setProperty("hibernate.hbm2ddl.auto", schemaAction)
        .setProperty("hibernate.hbm2ddl.halt_on_error", "true")
        .buildSessionFactory();
  }

  /** The schemas that are left must be equal too, but for the next ids. */
  private static void alike(String database, String map, Dialogue dialogue) throws Exception {
    try (Deployment deployment = new Deployment(database, map).serve();
        Twin twin = deployment.twin()) {
      Dialogue.alike(deployment, dialogue);
      twin.agree("SHOW TABLES");
      for (String table : twin.oracle().column("SHOW TABLES")) {
        String show = "SHOW CREATE TABLE " + table;
        assertThat(withoutNextId(twin.gateway().rows(show)))
            .isEqualTo(withoutNextId(twin.oracle().rows(show)));
      }
    }
  }

  private static String withoutNextId(List<List<String>> shown) {
    return shown.get(0).get(1).replaceFirst(" AUTO_INCREMENT=\\d+", "");
  }

  private static void note(Program.Outcome outcome, List<Object> notes) {
    assertThat(outcome.status()).as(outcome.err()).isZero();
    notes.addAll(outcome.out().lines().toList());
  }

  private Path script(String name) throws IOException {
    try (InputStream text = OrmSchemasIT.class.getResourceAsStream(name)) {
      return Files.write(folder.resolve(name), text.readAllBytes());
    }
  }
}
