package io.quire.it.adoption;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.router.catalog.Topology;
import io.quire.router.catalog.TopologyStore;
import io.quire.router.config.MapReader;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Quire's own tables and MySQL's dictionary, read and written without a gateway. */
class MetadataStoreIT {
  @TempDir Path folder;

  private final Deployment deployment =
      new Deployment(
          "own_tables",
          """
          a: { method: range, shard_key: id, bounds: [10], physical: [s0.a_0, s1.a_1] }
          b: { method: range, shard_key: id, bounds: [10], physical: [s0.b_0, s1.b_1] }
          """);

  @AutoClose private final Shards shards = deployment.shards();
  private final Vertx vertx = Vertx.vertx();
  private final AdminConnections connections = new AdminConnections(vertx);

  @AfterEach
  void close() {
    connections.close();
    vertx.close().await();
  }

  @Test
  void theTablesOfTheFirstReleaseOnceMigratedAreLikeNewOnes() throws IOException {
    try (InputStream file = getClass().getResourceAsStream("/first-release-tables.sql")) {
      shards.s0().run(new String(file.readAllBytes(), UTF_8).strip().split(";"));
    }
    new MetadataStore(home()).create(List.of(MetadataTable.values()));
    // As builds before that release made it.
    shards.s0().run("ALTER TABLE _quire_ids DROP written_on");
    MetadataStore old = new MetadataStore(connections.to(map(deployment.map()).shards().get("s0")));
    assertThat(Stream.of(MetadataTable.values()).filter(old::isOutdated))
        .containsExactly(MetadataTable.GATEWAYS, MetadataTable.IDS);
    Stream.of(MetadataTable.values()).forEach(old::migrate);
    List<String> released = shards.s0().column("SHOW TABLES");
    assertThat(released).hasSize(14);
    for (String table : released) {
      assertThat(definition(shards.s0(), table)).isEqualTo(definition(shards.home(), table));
    }
  }

  @Test
  void aTableIsMadeByItsFirstWriteAndRefusedIfNewer() throws IOException {
    MetadataStore store = new MetadataStore(home());
    assertThat(store.read(MetadataTable.IDS, "next_id", "")).isEmpty();
    assertThat(store.isOutdated(MetadataTable.IDS)).isFalse();
    assertThat(shards.objects()).isEmpty();

    store.write(MetadataTable.IDS, "INSERT INTO _quire_ids VALUES ('a', 1, 7, '', 0)");
    assertThat(store.read(MetadataTable.IDS, "next_id", "").get(0).number(0)).isEqualTo(7);

    shards.home().run("UPDATE _quire_ids SET format_version = 2");
    assertThatThrownBy(() -> store.read(MetadataTable.IDS, "next_id", ""))
        .hasMessageContaining("_quire_ids was written by a newer Quire");
    store.dropIfEmpty(MetadataTable.IDS);
    assertThat(shards.objects()).containsExactly("home._quire_ids");
    store.remove(MetadataTable.IDS, "a");
    store.dropIfEmpty(MetadataTable.IDS);
    assertThat(shards.objects()).isEmpty();
  }

  @Test
  void aTopologyIsPublishedWholeAndOnlyOverTheOneThatWasExpected() throws IOException {
    TopologyStore store = new TopologyStore(home());
    List<String> names = List.of("a", "b");
    Map<String, TableRule> wanted = map(deployment.map().replace("[10]", "[20]")).tables();
    Topology first = Topology.EMPTY.with(map(deployment.map()).tables().values());
    assertThat(store.compareAndSet(Topology.EMPTY, first, () -> {})).isTrue();
    assertThat(store.compareAndSet(Topology.EMPTY, Topology.EMPTY.with(wanted.values()), () -> {}))
        .isFalse();

    Topology second = first.with(List.of(wanted.get("b")));
    assertThat(store.compareAndSet(first, second, () -> {})).isTrue();
    // It would change a, and then finds another version of b.
    assertThat(store.compareAndSet(first, first.with(wanted.values()), () -> {})).isFalse();
    assertThatThrownBy(
            () ->
                store.compareAndSet(
                    second, Topology.EMPTY, () -> store.home().execute("DO missing")))
        .hasMessageContaining("missing");
    assertThat(store.read(names)).isEqualTo(second);

    // A change of one table does not conflict with that of another.
    assertThat(store.compareAndSet(first, first.without(List.of("a")), () -> {})).isTrue();
    assertThat(store.read(names)).isEqualTo(second.without(List.of("a")));
  }

  @Test
  void manyTablesAreReadAtOnceAsShowGivesEachOfThem() throws IOException {
    Client home = shards.home();
    home.run(
        """
        CREATE TABLE t0 (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, d DECIMAL(9,3) NOT NULL DEFAULT 1,
          at DATETIME(3) DEFAULT NOW(3) ON UPDATE NOW(3), s VARCHAR(30) COLLATE latin1_bin, e ENUM('é', 'b''c'),
          j JSON, b BLOB, g INT AS (d + 1) VIRTUAL, h INT INVISIBLE, r DOUBLE DEFAULT (RAND(1)), `Ü` TEXT,
          KEY z (at DESC, s), UNIQUE y (s(5), d), KEY x (s, at), UNIQUE w (d), KEY v (h), FULLTEXT u (`Ü`))""",
        "ALTER TABLE t0 ALTER INDEX v /*!80000 INVISIBLE */ /*M! IGNORED */",
        "CREATE TABLE t1 LIKE t0",
        "CREATE TABLE t2 (a INT, b INT /*!80013 , KEY k (a, (a + b)), UNIQUE f ((a - b)) */) COLLATE utf8mb4_bin",
        "CREATE TABLE T2 (other CHAR(2) PRIMARY KEY) ENGINE=MyISAM",
        "CREATE VIEW t3 AS SELECT a FROM t2");
    Dictionary dictionary = new Dictionary(home());
    List<String> names = List.of("t0", "t1", "missing", "t2", "T2", "t3", "T3");
    Map<String, TableSchema> together = dictionary.schemas(names);
    assertThat(together).containsOnlyKeys("t0", "t1", "t2", "T2", "t3");
    names.forEach(
        name -> assertThat(together.get(name)).as(name).isEqualTo(dictionary.schema(name)));
    assertThat(together.get("t1").indexes())
        .map(Index::name)
        .containsExactly("PRIMARY", "w", "y", "z", "x");

    List<String> many = IntStream.range(0, 20).mapToObj(i -> "m" + i).toList();
    many.forEach(name -> home.run("CREATE TABLE " + name + " LIKE t0"));
    assertThat(statementsFor(many)).isEqualTo(statementsFor(many.subList(0, 2)));
  }

  @Test
  void foreignKeysAreFoundFromBothEnds() throws IOException {
    shards
        .home()
        .run(
            "CREATE TABLE parent (id INT PRIMARY KEY, up INT, CONSTRAINT own FOREIGN KEY (up) REFERENCES parent (id))",
            "CREATE TABLE child (id INT, CONSTRAINT follows FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE)");
    Dictionary dictionary = new Dictionary(home());
    assertThat(dictionary.foreignKeysTo(List.of("parent", "child")))
        .containsExactly(
            new Dictionary.ForeignKey(
                "own_tables", "follows", "child", "own_tables", "parent", true));
    assertThat(dictionary.foreignKeysOf(List.of("parent")))
        .containsExactly(
            new Dictionary.ForeignKey(
                "own_tables", "own", "parent", "own_tables", "parent", false));
  }

  /** MySQL starts to print the tablespace once a table has been altered. */
  private static String definition(Client database, String table) {
    return database
        .rows("SHOW CREATE TABLE " + table)
        .get(0)
        .get(1)
        .replaceFirst("/\\*!\\d+ TABLESPACE .*?\\*/ ", "");
  }

  private long statementsFor(List<String> tables) throws IOException {
    AdminConnection home = home();
    String questions = "SHOW SESSION STATUS LIKE 'Questions'";
    long before = home.rows(questions).get(0).number(1);
    assertThat(new Dictionary(home).schemas(tables)).hasSameSizeAs(tables);
    return home.rows(questions).get(0).number(1) - before;
  }

  private AdminConnection home() throws IOException {
    return connections.to(map(deployment.map()).home());
  }

  private ShardMap map(String text) throws IOException {
    return MapReader.read(
        Files.writeString(folder.resolve("map.yaml"), text), Map.of("APP_PASSWORD", "any"));
  }
}
