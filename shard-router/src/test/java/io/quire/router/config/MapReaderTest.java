package io.quire.router.config;

import static io.quire.router.config.Maps.START;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.router.config.TableRule.Ids;
import io.quire.router.config.TableRule.Method;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MapReaderTest {
  private static final String TABLES =
      """
      tables:
        orders:
          method: hash
          shard_key: user_id
          physical: ["s1.orders_{0..1}", s0.orders_2]
          page_key: [create_time, id]
          ids: global
        events:
          method: range
          shard_key: 时间
          bounds: [2024-01-01, "2025-01-01 00:00:00"]
          physical:
            - s0.events_{2023..2024}
            - s1.events_new
          counter: false
        everything:
          method: union
          physical: [s0.orders_2, s1.returns]
          source_column: source
      """;

  private final Maps maps;

  MapReaderTest(@TempDir Path folder) {
    maps = new Maps(folder);
  }

  @Test
  void fillsInDefaults() {
    ShardMap map = maps.read(START);

    assertThat(map.listen()).isEqualTo(new Endpoint("127.0.0.1", 3307));
    assertThat(map.users().values()).containsExactly(new User("app", "hunter1", false, null));
    assertThat(map.servers()).hasToString("[127.0.0.1:3401, 127.0.0.1:3402]");
    assertThat(map.tables()).isEmpty();
    assertThat(map.limits()).isEqualTo(Limits.DEFAULT);
    assertThat(map.toString()).doesNotContain("hunter");
  }

  @Test
  void readsTablesInTheOrderOfTheFile() {
    var tables = maps.read(START + TABLES).tables();

    assertThat(tables.keySet()).containsExactly("orders", "events", "everything");
    TableRule orders = tables.get("orders");
    assertThat(orders.method()).isEqualTo(Method.HASH);
    assertThat(orders.shardKey()).isEqualTo("user_id");
    assertThat(orders.physical()).hasToString("[s1.orders_0, s1.orders_1, s0.orders_2]");
    assertThat(orders.pageKey()).containsExactly("create_time", "id");
    assertThat(orders.ids()).isEqualTo(Ids.GLOBAL);
    assertThat(orders.counter()).isTrue();
    assertThat(orders.lineOf("shard_key").number()).isEqualTo(9);
    TableRule events = tables.get("events");
    assertThat(events.bounds()).containsExactly("2024-01-01", "2025-01-01 00:00:00");
    assertThat(events.ids()).isNull();
    assertThat(events.counter()).isFalse();
    assertThat(tables.get("everything").sourceColumn()).isEqualTo("source");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void readsWhatWindowsEditorsSave(String charset) {
    String saved = "\ufeff" + (START + TABLES).replace("\n", " \r\n");

    assertThat(maps.read(saved.getBytes(Charset.forName(charset))))
        .isEqualTo(maps.read(START + TABLES));
  }

  @ParameterizedTest
  @ValueSource(strings = {"007", "no", "1e3", "0x1F", "null", "~", "12:30", "1_000", "pa$$word"})
  void keepsPasswordsAsWritten(String password) {
    ShardMap map = maps.read(START.replace("hunter1", password));

    assertThat(map.users().get("app").password()).isEqualTo(password);
  }

  @Test
  void valuesFromTheEnvironmentStayText() {
    ShardMap map =
        maps.read(START.replace("hunter1", "'${AWKWARD}$${A}'").replace("hunter2", "${AWKWARD}"));

    String awkward = Maps.ENVIRONMENT.get("AWKWARD");
    assertThat(map.users().get("app").password()).isEqualTo(awkward + "${A}");
    assertThat(map.home().server().password()).isEqualTo(awkward);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          mysql://u:p@My_Host/shop           | my_host     | 3306 | u     | p       | shop
          mysql://u@[::1]:3310/shop          | ::1         | 3310 | u     | ''      | shop
          mysql://u%40x:a%2Fb+c@h/my%20shop  | h           | 3306 | u@x   | a/b+c   | my shop
          mysql://u:a@b/c#d@h:1/shop         | h           | 1    | u     | a@b/c#d | shop
          mysql://u:p@${SERVER}/shop         | db.internal | 3310 | u     | p       | shop
          ${BASE}/shop                       | db          | 3311 | quire | a@b     | shop
          """)
  void readsUrls(String url, String host, int port, String user, String password, String name) {
    Database home = maps.read("users: {a: {password: b}}\nhome: " + url).home();

    assertThat(home.server())
        .isEqualTo(
            new Server(
                new Endpoint(host, port),
                user,
                password,
                new ServerTls(ServerTls.Mode.PREFERRED, "")));
    assertThat(home.name()).isEqualTo(name);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          s0.t_{08..10}    | [s0.t_08, s0.t_09, s0.t_10]
          s0.t_{9..10}     | [s0.t_9, s0.t_10]
          s{0..1}.t_{0..1} | [s0.t_0, s0.t_1, s1.t_0, s1.t_1]
          """)
  void expandsRanges(String pattern, String expected) {
    ShardMap map = maps.read(START + "tables:\n t:\n  method: union\n  physical: " + pattern);

    assertThat(map.tables().get("t").physical()).hasToString(expected);
  }

  @Test
  void readsListenAndLimits() {
    ShardMap map =
        maps.read(
            START
                + """
                listen: "[::1]:0"
                limits: { server_connections: 8, packet_bytes: 16M, spill_bytes: 4096 }
                """);

    assertThat(map.listen()).isEqualTo(new Endpoint("::1", 0));
    assertThat(map.limits())
        .isEqualTo(
            new Limits(
                8, 10_000, 16 << 20, 4096, 5_000_000, ScanLimits.DEFAULT, ClientLimits.DEFAULT));
  }

  @Test
  void knowsWhetherTheAdminAddressWasNamed() {
    assertThat(maps.read(START).admin())
        .isEqualTo(new Admin(new Endpoint("127.0.0.1", 9307), false, 1000));
    assertThat(maps.read(START + "admin: 127.0.0.1:9307\nslow_millis: 0\n").admin())
        .isEqualTo(new Admin(new Endpoint("127.0.0.1", 9307), true, 0));
  }

  @Test
  void readsTheOptionalParts() {
    ShardMap map =
        maps.read(
            START
                + """
                tables:
                  t: { method: mod, shard_key: id, physical: s0.t, count_by: [status], cache: true }
                  countries: { method: broadcast }
                listings:
                  top: { query: SELECT 1, refresh: 5m, max_rows: 10 }
                redis: { cluster: ["redis://127.0.0.1:6379"] }
                cluster: { name: shop, bind: "127.0.0.1:5701", members: ["127.0.0.1:5701"] }
                """);

    assertThat(map.listings()).containsOnlyKeys("top");
    assertThat(map.tables().get("countries").physical().get(0)).hasToString("home.countries");
    assertThat(map.tables().get("t").countBy()).isEqualTo(List.of("status"));
  }

  @Test
  void aTableIsRankedInAtMostEightOrders() {
    String map =
        START + "tables:\n  t: { method: mod, shard_key: id, physical: s0.t, sort_by: [%s] }\n";
    assertThat(maps.read(map.formatted("a, b, c, d, e, f, g")).tables().get("t").sortBy())
        .hasSize(7);
    assertThatThrownBy(() -> maps.read(map.formatted("a, b, c, d, e, f, g, h")))
        .hasMessageContaining("at most 7 columns");
    assertThatThrownBy(() -> maps.read(map.formatted("a, A"))).hasMessageContaining("listed twice");
  }

  @Test
  void readsRedisWithItsAccountAndEncryption() {
    RedisServers one = maps.read(START + "redis: redis://:p%40ss@cache/2\n").redis();
    assertThat(one).hasToString("cache:6379");
    assertThat(List.of(one.user(), one.password(), one.database(), one.cluster()))
        .isEqualTo(List.of("", "p@ss", 2, false));

    RedisServers many =
        maps.read(
                START
                    + "redis: { cluster: ['rediss://u:p@a:1', 'rediss://u:p@b:2'], replica_reads: no, timeout_ms: 7 }\n")
            .redis();
    assertThat(many).hasToString("a:1, b:2");
    assertThat(many.tls().mode()).isEqualTo(ServerTls.Mode.VERIFY_IDENTITY);
    assertThat(List.of(many.user(), many.cluster(), many.replicaReads(), many.timeout().toMillis()))
        .isEqualTo(List.of("u", true, false, 7L));
  }
}
