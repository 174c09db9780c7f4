package io.quire.it.client;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Dialogue;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Samples;
import io.quire.it.rig.Twin;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.mysqlclient.MySQLClient;
import io.vertx.mysqlclient.MySQLConnectOptions;
import io.vertx.mysqlclient.MySQLConnection;
import io.vertx.sqlclient.Cursor;
import io.vertx.sqlclient.PreparedStatement;
import io.vertx.sqlclient.Row;
import io.vertx.sqlclient.RowSet;
import io.vertx.sqlclient.Transaction;
import io.vertx.sqlclient.Tuple;
import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.LockModeType;
import jakarta.persistence.Table;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.IntStream;
import org.flywaydb.core.Flyway;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.cfg.Configuration;
import org.hibernate.query.KeyedResultList;
import org.hibernate.query.Order;
import org.hibernate.query.Page;
import org.hibernate.query.SelectionQuery;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Hibernate, Flyway and Vert.x MySQL Client see what they see on one MySQL. */
@LongRun
class FrameworksIT {
  private static final String DATABASE = "frameworks";
  private static final String ORDERS =
      "id BIGINT AUTO_INCREMENT PRIMARY KEY, user_id BIGINT NOT NULL, status VARCHAR(12), amount DECIMAL(10, 2),"
          + " create_time DATETIME(6), KEY (create_time, id)";

  @Entity(name = "Purchase")
  @Table(name = "orders")
  static class Purchase {
    @Id
    @GeneratedValue(strategy = GenerationType.IDENTITY)
    Long id;

    @Column(name = "user_id")
    long user;

    String status;
    BigDecimal amount;

    @Column(name = "create_time")
    LocalDateTime created;

    @Override
    public String toString() {
      return id + " " + user + " " + status + " " + amount + " " + created;
    }
  }

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void serve() {
    deployment = new Deployment(DATABASE, eightTables("orders", "hash", "user_id")).serve();
  }

  private static void dropAll(Twin twin) {
    twin.agree("DROP TABLE IF EXISTS orders", "DROP TABLE IF EXISTS users, flyway_schema_history");
  }

  private static void loadOrders() {
    try (Twin twin = deployment.twin()) {
      dropAll(twin);
      twin.create("orders", ORDERS);
      twin.fill(
          "orders",
          3000,
          i ->
              "%d, %d, '%s', %d.25, %s"
                  .formatted(
                      i + 1,
                      i % 97,
                      i % 3 == 0 ? "new" : "paid",
                      i,
                      Samples.time(60L * Samples.scatter(i, 2000))));
    }
  }

  private static String url(MySql server) {
    return "jdbc:mysql://127.0.0.1:%d/%s?socketTimeout=120000".formatted(server.port(), DATABASE);
  }

  @Test
  void hibernateValidatesPagesCountsAndWrites() throws Exception {
    loadOrders();
    Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (SessionFactory factory = hibernate(server)) {
            factory.inTransaction(session -> readPages(session, notes));
            Purchase added = new Purchase();
            factory.inTransaction(session -> session.persist(added));
            factory.inTransaction(
                session ->
                    session.find(Purchase.class, added.id, LockModeType.PESSIMISTIC_WRITE).status =
                        "sent");
            factory.inTransaction(
                session -> notes.add(session.find(Purchase.class, added.id).status));
          }
        });
    try (Client client = deployment.connect()) {
      client.run("ALTER TABLE orders DROP amount");
    }
    assertThatThrownBy(() -> hibernate(deployment.gateway()))
        .hasStackTraceContaining("missing column [amount]");
  }

  private static SessionFactory hibernate(MySql server) {
    return new Configuration()
        .addAnnotatedClass(Purchase.class)
        .setProperty("jakarta.persistence.jdbc.url", url(server))
        .setProperty("jakarta.persistence.jdbc.user", server.user())
        .setProperty("jakarta.persistence.jdbc.password", server.password())
        .setProperty("hibernate.hbm2ddl.auto", "validate")
        .buildSessionFactory();
  }

  private static void readPages(Session session, List<Object> notes) {
    for (String hql :
        List.of(
            "from Purchase order by created, id",
            "from Purchase order by created desc nulls first, id desc",
            "from Purchase where status = 'paid' order by created desc, id desc")) {
      SelectionQuery<Purchase> query = session.createSelectionQuery(hql, Purchase.class);
      notes.add(query.getResultCount());
      notes.add(query.setFirstResult(1990).getResultList());
      notes.add(query.setFirstResult(1500).setMaxResults(20).getResultList());
    }
    notes.add(
        session
            .createSelectionQuery("select count(p) from Purchase p", Long.class)
            .getSingleResult());
    SelectionQuery<Purchase> all = session.createSelectionQuery("from Purchase", Purchase.class);
    KeyedResultList<Purchase> first =
        all.getKeyedResultList(
            Page.first(10)
                .keyedBy(
                    List.of(
                        Order.asc(Purchase.class, "created"), Order.asc(Purchase.class, "id"))));
    notes.add(all.getKeyedResultList(first.getNextPage()).getResultList());
  }

  @Test
  void flywayMigratesAndBaselines(@TempDir Path scripts) throws Exception {
    Files.writeString(
        scripts.resolve("V1__create.sql"),
        "CREATE TABLE orders (" + ORDERS + ");\nCREATE TABLE users (id INT PRIMARY KEY);");
    Files.writeString(
        scripts.resolve("V2__fill.sql"),
        "-- Some rows.\nINSERT INTO orders (user_id, status) VALUES (1, 'a;b'), (2, 'c'), (3, 'd'), (4, 'e');");
    Files.writeString(
        scripts.resolve("V3__alter.sql"),
        "ALTER TABLE orders ADD note VARCHAR(9) DEFAULT 'none';\nCREATE INDEX by_note ON orders (note);\nUPDATE orders SET note = status WHERE user_id > 2;");
    try (Twin twin = deployment.twin()) {
      dropAll(twin);
      Dialogue.alike(
          deployment,
          (server, notes) -> {
            Flyway flyway = flyway(server, scripts);
            notes.add(flyway.migrate().migrationsExecuted);
            notes.add(flyway.migrate().migrationsExecuted);
            notes.add(flyway.validateWithResult().validationSuccessful);
          });
      String history = "SELECT version, type, checksum, success FROM flyway_schema_history";
      twin.agree(
          "SELECT * FROM orders", "SHOW TABLES", history, "DROP TABLE flyway_schema_history");
      Dialogue.alike(
          deployment,
          (server, notes) -> notes.add(flyway(server, scripts).migrate().migrationsExecuted));
      twin.agree(history);
    }
  }

  private static Flyway flyway(MySql server, Path scripts) {
    return Flyway.configure()
        .dataSource(url(server), server.user(), server.password())
        .locations("filesystem:" + scripts)
        .baselineOnMigrate(true)
        .baselineVersion("3")
        .load();
  }

  @Test
  void vertxPipelinesBatchesAndReadsCursors() throws Exception {
    loadOrders();
    Vertx vertx = Vertx.vertx();
    try {
      Dialogue.alike(
          deployment,
          (server, notes) -> {
            MySQLConnectOptions options =
                new MySQLConnectOptions()
                    .setHost("127.0.0.1")
                    .setPort(server.port())
                    .setUser(server.user())
                    .setPassword(server.password())
                    .setDatabase(DATABASE)
                    .setPipeliningLimit(16);
            MySQLConnection connection = await(MySQLConnection.connect(vertx, options));
            readWithVertx(connection, notes);
            writeWithVertx(connection, notes);
            await(connection.close());
          });
    } finally {
      await(vertx.close());
    }
  }

  private static void readWithVertx(MySQLConnection connection, List<Object> notes)
      throws TimeoutException {
    notes.add(
        rows(
            await(
                connection
                    .query("SELECT COUNT(*) FROM orders; SELECT * FROM orders ORDER BY id LIMIT 2")
                    .execute())));
    PreparedStatement page =
        await(connection.prepare("SELECT * FROM orders ORDER BY create_time, id LIMIT ?, ?"));
    notes.add(rows(await(page.query().execute(Tuple.of(2500, 10)))));
    Cursor cursor = page.cursor(Tuple.of(100, 25));
    do {
      notes.add(rows(await(cursor.read(10))));
      await(connection.ping());
    } while (cursor.hasMore());
    await(cursor.close());
    await(page.close());
  }

  private static void writeWithVertx(MySQLConnection connection, List<Object> notes)
      throws TimeoutException {
    Transaction transaction = await(connection.begin());
    List<Tuple> batch =
        IntStream.range(100, 130)
            .mapToObj(
                user -> Tuple.of(user, new BigDecimal("1.05"), LocalDateTime.of(2025, 1, 1, 0, 0)))
            .toList();
    RowSet<Row> inserted =
        await(
            connection
                .preparedQuery("INSERT INTO orders (user_id, amount, create_time) VALUES (?, ?, ?)")
                .executeBatch(batch));
    await(transaction.commit());
    String byId = "SELECT user_id, amount, create_time FROM orders WHERE id = ?";
    for (; inserted != null; inserted = inserted.next()) {
      notes.add(
          rows(
              await(
                  connection
                      .preparedQuery(byId)
                      .execute(Tuple.of(inserted.property(MySQLClient.LAST_INSERTED_ID))))));
    }
    await(connection.query("SET @kept = 1").execute());
    await(connection.resetConnection());
    notes.add(rows(await(connection.query("SELECT @kept").execute())));
  }

  private static <T> T await(Future<T> future) throws TimeoutException {
    return future.await(Await.PATIENCE.toSeconds(), TimeUnit.SECONDS);
  }

  private static List<String> rows(RowSet<Row> first) {
    List<String> rows = new ArrayList<>();
    for (RowSet<Row> result = first; result != null; result = result.next()) {
      result.forEach(row -> rows.add(row.deepToString()));
    }
    return rows;
  }
}
