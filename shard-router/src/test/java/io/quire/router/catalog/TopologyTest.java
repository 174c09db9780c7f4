package io.quire.router.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.router.config.MapReader;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TopologyTest {
  private static final String MAP =
      """
      users: { app: { password: secret } }
      home: mysql://quire:secret@db1:3306/shop
      shards:
        s0: mysql://quire:secret@db1:3306/shop_0
        s1: mysql://quire:secret@db2:3306/shop_1
      tables:
        t: { method: range, shard_key: id, bounds: [1000], physical: [s0.t_0, s1.t_1] }
      """;

  /** The example of the stored formats, as the first release wrote it. */
  private static final String RECORDED =
      """
      {"method":"RANGE","key":"id","bounds":["1000"],"physical":[["s0","shop_0","t_0","db1:3306"],["s1","shop_1","t_1","db2:3306"]]}""";

  private final Topology recorded = new Topology(Map.of("t", Topology.Entry.parse(RECORDED)));

  @TempDir Path folder;

  @Test
  void aRecordWithoutAVersionIsTheFirstAndOnlyGainsThatKey() throws IOException {
    Topology fresh = Topology.EMPTY.with(read(MAP).tables().values());
    assertThat(fresh).isEqualTo(recorded);
    assertThat(fresh.tables().get("t").json())
        .isEqualTo(RECORDED.replace("]]}", "]],\"version\":1}"));
  }

  @Test
  void onlyAChangeMakesANewVersion() throws IOException {
    assertThat(recorded.with(read(MAP).tables().values())).isEqualTo(recorded);
    Topology next = recorded.with(read(MAP.replace("[1000]", "[500]")).tables().values());
    assertThat(next.tables().get("t").version()).isEqualTo(2);
    assertThat(recorded.changedIn(next)).containsExactly("t");
  }

  @Test
  void aRenamedShardOrHostIsNoOtherLayout() throws IOException {
    assertThat(recorded.differs(read(MAP.replace("s1", "far")).tables().get("t"))).isFalse();
    assertThat(recorded.differs(read(MAP.replace("db2", "db3")).tables().get("t"))).isFalse();
    assertThat(recorded.differs(read(MAP.replace("t_1", "t_2")).tables().get("t"))).isTrue();
  }

  @Test
  void theRecordedLayoutWinsOverTheMapsAndTheOtherKeysStay() throws IOException {
    String other =
        MAP.replace("s1", "far")
            .replaceFirst(
                "t: .*", "t: { method: hash, shard_key: k, physical: [far.u], counter: false }");
    TableRule served = recorded.applyTo(read(other)).tables().get("t");
    assertThat(served.method()).isEqualTo(TableRule.Method.RANGE);
    assertThat(served.shardKey()).isEqualTo("id");
    assertThat(served.bounds()).containsExactly("1000");
    assertThat(served.physical()).map(PhysicalTable::toString).containsExactly("s0.t_0", "far.t_1");
    assertThat(served.counter()).isFalse();
    assertThatThrownBy(() -> recorded.applyTo(read(other.replace("shop_1", "shop_2"))))
        .hasMessageContaining("s1.t_1, in a database that the map lacks");
  }

  private ShardMap read(String text) throws IOException {
    return MapReader.read(Files.writeString(folder.resolve("map.yaml"), text), Map.of());
  }
}
