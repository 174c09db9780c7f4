package io.quire.router.config;

import static io.quire.router.config.Maps.START;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WrongMapTest {
  private final Maps maps;

  WrongMapTest(@TempDir Path folder) {
    maps = new Maps(folder);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          tabels: {}                     | line 6, tabels: | Did you mean tables?
          colour: red                    | line 6, colour: | Use one of: listen, admin
          home: x                        | line 6, home:   | also on line 2
          tls: {cert: a, key: b}         | line 6, tls.cert | cannot be read
          listen: 3307                   | line 6, listen: | as in 127.0.0.1:3307
          listen: localhost:70000        | line 6, listen: | out of range
          listen: [a, b]                 | line 6, listen: | where one value belongs
          listen: ${PORT}                | line 6, listen: | PORT is not set
          listen: ${PORT:-1}             | line 6, listen: | Write ${NAME}
          tables: [orders]               | line 6, tables: | not a mapping
          tables: {_Quire_x: {}}         | tables._Quire_x | kept for the gateway
          tables: {a: {}, A: {}}         | tables.A:       | taken by tables.a
          tables: {shop.a: {}}           | tables.shop.a:  | without its database
          tables: &a {<<: *a}            | line 6, tables: | Merge keys
          limits: {packet_bytes: 2G}     | packet_bytes:   | 1024 to 1073741824
          limits: {server_connections: 0}| _connections:   | from 1 to
          redis: localhost               | line 6, redis:  | redis://host:port
          redis: {timeout_ms: 5}         | line 6, redis:  | either url or cluster
          redis: {cluster: ["redis://a", "rediss://b"]} | redis.cluster: | differ only in host
          redis: redis://a?ssl-mode=required | line 6, redis: | rediss://
          listings: {top: {refresh: 5m}} | listings.top:   | query is missing
          listen:127.0.0.1:1             | line 6:         | space after the colon
          ---                            | line 6:         | second YAML document
          tables: {a: [b}                | line 6:         | not closed
          """)
  void refusesAtTheTopLevel(String line, String place, String words) {
    assertRefused(() -> maps.read(START + line + "\n"), place, words);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          physical: s0.t                                       | t:           | method is missing
          method: hsah                                         | t.method:    | Use one of: hash, mod
          method: hash, physical: s0.t                         | t:           | shard_key is missing
          method: hash, shardkey: id                           | t.shardkey:  | mean shard_key?
          method: hash, shard_key: id                          | t:           | physical is missing
          method: hash, shard_key: '`id`'                      | t.shard_key: | bare name
          method: hash, bounds: [1]                            | t.bounds:    | takes no bounds
          method: union, shard_key: id                         | t.shard_key: | takes no shard_key
          method: range, shard_key: a, physical: s0.t, bounds: 1 | t.bounds:  | one bound fewer
          method: union, physical: []                          | t.physical:  | empty
          method: union, physical: t                           | t.physical:  | Write shard.table
          method: union, physical: s7.t                        | t.physical:  | no shard named s7
          method: union, physical: [s0.a, s0.A]                | t.physical:  | listed twice
          method: union, physical: 's0.a, s0.b'                | t.physical:  | in brackets
          method: union, physical: 's0.t{3..1}'                | t.physical:  | backwards
          method: union, physical: 's0.t{0-3}'                 | t.physical:  | do not hold a range
          method: union, physical: 's0.orders_[0-3]'           | t.physical:  | s0.orders_{0..3}
          method: union, physical: 's0.t_$->{0..3}'            | t.physical:  | s0.t_{0..3}
          method: union, physical: 's${0..1}.t_${00..63}'      | t.physical:  | s{0..1}.t_{00..63}
          method: union, physical: 's0.t_$${0..3}'             | t.physical:  | s0.t_{0..3}
          method: union, physical: 's0.t_[0..3]'               | t.physical:  | s0.t_{0..3}
          method: union, physical: 's0.t_[a-d]'                | t.physical:  | Write it as {0..3}
          method: union, physical: 's0.t{0..999999999}'        | t.physical:  | too many
          method: union, physical: s0._quire_deltas            | t.physical:  | kept for the gateway
          method: union, physical: s0.t, page_key: [a, A]      | t.page_key:  | listed twice
          method: union, physical: s0.t, counter: maybe        | t.counter:   | true or false
          """)
  void refusesInATable(String entry, String key, String words) {
    assertRefused(
        () -> maps.read(START + "tables:\n  t: {" + entry + "}"), "line 7, tables." + key, words);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          jdbc:mysql://u:hunter@h/d               | does not start with mysql://
          mysql://u:hunter/d                      | names no user
          mysql://u:hunter@h:3306                 | names no database
          mysql://u:hunter@h/d?useSSL=hunter      | options
          mysql://u:hunter@h/d?ssl-mode=hunter    | ssl-mode is unknown
          mysql://u:hunter@h/d?ssl-mode=verify_ca | needs ssl-ca
          mysql://u:hunter@h/d?ssl-ca=hunter.pem  | cannot be read
          mysql://u:hunter%zz@h/d                 | %25
          mysql://u:x@h:hunter/d                  | host or the port is malformed
          mysql://u:hunter@h:0/d                  | out of range
          mysql://u:hunter@localhost:3401/shop_0  | same database as the shard s0
          """)
  void refusesUrlsWithoutQuotingThem(String url, String words) {
    assertRefused(() -> maps.read(START + "  s2: " + url), "line 6, shards.s2:", words);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          { password: a,hunter }     | put a password that has a comma in quotes
          { password:hunter }        | space after the colon
          { pasword: hunter }        | Did you mean password?
          { password: *hunter }      | in single quotes
          { password: !hunter a }    | in quotes if it starts with
          { password: &hunter }      | in quotes if it starts with
          { password: "\\qhunter" }  | Use single quotes
          { password: "hunter }      | not closed
          { password: “hunter” }     | straight quotes
          { password: ${hunter} }    | Put the value in quotes
          { password: '${EMPTY}' }   | empty password
          { read_only: true }        | password is missing
          hunter                     | not a mapping
          """)
  void refusesUsersWithoutShowingPasswords(String entry, String words) {
    assertRefused(() -> maps.read("users:\n  app: " + entry + "\nhome: x\n"), "line 2", words);
  }

  @Test
  void refusesAMapWithoutUsers() {
    assertRefused(() -> maps.read("home: x"), "line 1", "users is missing");
    assertRefused(() -> maps.read("users:\nhome: x"), "line 1, users:", "nobody could log in");
  }

  @Test
  void refusesAPhysicalTableWithTwoOwners() {
    String tables =
        """
        tables:
          a: { method: mod, shard_key: id, physical: [s0.x] }
          b:
            method: hash
            shard_key: id
            physical:
              - s1.x
              - s0.x
        """;

    assertRefused(() -> maps.read(START + tables), "line 13", "belongs to the table a");
  }

  @Test
  void refusesAPhysicalTableInThePlaceOfAStub() {
    String map = START.replace("shop_0", "shop") + "tables: {t: {method: union, physical: s0.t}}";

    assertRefused(() -> maps.read(map), "line 6", "in home's database");
  }

  @Test
  void namesTheCauseOfCommonSlips() {
    assertRefused(() -> maps.read(START.replace("  s1", "\ts1")), "line 5:", "Indent with spaces");
    assertRefused(() -> maps.read(START.replace("  s", "\u00a0 s")), "line 4", "no-break space");
    assertRefused(() -> maps.read("listen:\u00a0h:1\n\n" + START), "line 1:", "no-break space");
    assertRefused(() -> maps.read("```yaml\n" + START), "line 1:", "Markdown fence");
    assertRefused(
        () -> maps.read(START + "tables:\n t:\n  physical: [s0.t_{0..3}]"),
        "line 8:",
        "Put the value in quotes");
  }

  @Test
  void refusesFilesThatAreNotMaps() {
    assertRefused(() -> maps.read("# nothing\n"), "map.yaml:", "empty");
    assertRefused(() -> maps.read("# café\n".getBytes(ISO_8859_1)), "map.yaml:", "as UTF-8");
    assertRefused(() -> maps.read(START.getBytes(UTF_16LE)), "line 1:", "as UTF-8");
    assertRefused(() -> maps.read("[".repeat(10_000)), "map.yaml:", "levels deep");
    assertRefused(() -> maps.read("#\n".repeat(600_000)), "map.yaml:", "larger than 1 MiB");
    Path missing = maps.folder().resolve("missing.yaml");
    assertRefused(() -> MapReader.read(missing, Map.of()), "missing.yaml:", "no such file");
  }

  private static void assertRefused(ThrowingCallable reading, String place, String words) {
    assertThatThrownBy(reading)
        .isInstanceOf(MapException.class)
        .hasMessageContainingAll(place, words)
        .hasMessageNotContaining("hunter")
        .hasNoCause();
  }
}
