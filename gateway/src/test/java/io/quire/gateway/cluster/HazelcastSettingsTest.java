package io.quire.gateway.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import com.hazelcast.config.Config;
import com.hazelcast.config.JoinConfig;
import com.hazelcast.instance.EndpointQualifier;
import com.hazelcast.spi.properties.ClusterProperty;
import com.hazelcast.spi.properties.HazelcastProperties;
import io.quire.router.config.MapReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reads the settings as Hazelcast would, and starts nothing. */
class HazelcastSettingsTest {
  @Test
  void nothingLeadsToAnAddressThatTheMapDoesNotName(@TempDir Path folder) throws IOException {
    Path map =
        Files.writeString(
            folder.resolve("map.yaml"),
            """
            users: { app: { password: secret } }
            home: mysql://quire@127.0.0.1/shop
            cluster: { bind: "127.0.0.1:5701", members: ["127.0.0.1:5702"] }
            """);
    Config config =
        HazelcastSettings.of(MapReader.read(map, Map.of()).cluster(), UnaryOperator.identity());

    JoinConfig join = config.getAdvancedNetworkConfig().getJoin();
    assertThat(config.getAdvancedNetworkConfig().isEnabled()).isTrue();
    assertThat(join.isAutoDetectionEnabled()).isFalse();
    assertThat(join.getMulticastConfig().isEnabled()).isFalse();
    assertThat(join.getTcpIpConfig().getMembers()).containsExactly("127.0.0.1:5702");
    assertThat(config.getAdvancedNetworkConfig().getEndpointConfigs())
        .containsOnlyKeys(EndpointQualifier.MEMBER);
    assertThat(
            config
                .getAdvancedNetworkConfig()
                .getMemberAddressProviderConfig()
                .getImplementation()
                .getBindAddress())
        .hasToString("/127.0.0.1:5701");
    assertThat(
            List.of(
                ClusterProperty.PHONE_HOME_ENABLED,
                ClusterProperty.DISCOVERY_SPI_ENABLED,
                ClusterProperty.SOCKET_SERVER_BIND_ANY,
                ClusterProperty.SOCKET_CLIENT_BIND_ANY))
        .noneMatch(new HazelcastProperties(config)::getBoolean);
  }
}
