package io.quire.gateway.cluster;

import com.hazelcast.config.AdvancedNetworkConfig;
import com.hazelcast.config.ClassFilter;
import com.hazelcast.config.Config;
import com.hazelcast.config.ExecutorConfig;
import com.hazelcast.config.JavaSerializationFilterConfig;
import com.hazelcast.config.JoinConfig;
import com.hazelcast.config.SerializationConfig;
import com.hazelcast.config.ServerSocketEndpointConfig;
import com.hazelcast.config.SocketInterceptorConfig;
import com.hazelcast.instance.EndpointQualifier;
import com.hazelcast.spi.MemberAddressProvider;
import io.quire.router.config.ClusterRule;
import io.quire.router.config.Endpoint;
import java.net.InetSocketAddress;
import java.util.function.UnaryOperator;

/** Hazelcast's whole configuration. Left to its defaults it would reach out, and believe anyone. */
final class HazelcastSettings {
  static final String CALLS = "quire";

  private static final int MOST_WAITING_CALLS = 10_000;
  private static final int CONNECT_SECONDS = 1;

  private static final String PROPERTIES =
      """
      phone.home.enabled=false
      socket.bind.any=false
      socket.server.bind.any=false
      socket.client.bind.any=false
      discovery.enabled=false
      jmx=false
      shutdownhook.enabled=false
      logging.type=slf4j
      health.monitoring.level=OFF
      slow.operation.detector.enabled=false
      heartbeat.interval.seconds=1
      max.no.heartbeat.seconds=5
      member.list.publish.interval.seconds=5
      mastership.claim.timeout.seconds=10
      merge.first.run.delay.seconds=3
      merge.next.run.delay.seconds=3
      wait.seconds.before.join=0
      max.wait.seconds.before.join=0
      max.join.seconds=20
      socket.connect.timeout.seconds=2
      graceful.shutdown.max.wait=2
      partition.count=1
      operation.thread.count=1
      operation.generic.thread.count=2
      operation.response.thread.count=1
      io.thread.count=1
      event.thread.count=1
      event.queue.capacity=10000""";

  private HazelcastSettings() {}

  static Config of(ClusterRule rule, UnaryOperator<byte[]> answerer) {
    // A lite member stores no data, so nothing has to move when one comes or goes.
    Config config = new Config().setClusterName(rule.name()).setLiteMember(true);
    PROPERTIES
        .lines()
        .map(line -> line.split("=", 2))
        .forEach(pair -> config.setProperty("hazelcast." + pair[0], pair[1]));
    config.addExecutorConfig(
        new ExecutorConfig(CALLS, 2)
            .setQueueCapacity(MOST_WAITING_CALLS)
            .setStatisticsEnabled(false));
    config.getMetricsConfig().setEnabled(false);
    config.getJetConfig().setEnabled(false);
    config
        .getManagementCenterConfig()
        .setScriptingEnabled(false)
        .setConsoleEnabled(false)
        .setDataAccessEnabled(false);
    confine(config.getAdvancedNetworkConfig(), rule);
    SerializationConfig serialization = config.getSerializationConfig();
    serialization.addDataSerializableFactory(Call.FACTORY, type -> new Call(new byte[0], answerer));
    serialization.setJavaSerializationFilterConfig(ownClasses());
    serialization.getCompactSerializationConfig().setZeroConfigFilter(noClasses());
    return config;
  }

  /** With only a member endpoint, the port speaks neither the client protocol nor REST. */
  private static void confine(AdvancedNetworkConfig network, ClusterRule rule) {
    ServerSocketEndpointConfig endpoint =
        new ServerSocketEndpointConfig()
            .setPort(rule.bind().port())
            .setPortAutoIncrement(false)
            .setReuseAddress(true);
    endpoint.setSocketConnectTimeoutSeconds(CONNECT_SECONDS);
    endpoint.setSocketInterceptorConfig(new SocketInterceptorConfig().setEnabled(true));
    network.setEnabled(true).setMemberEndpointConfig(endpoint);
    network
        .getMemberAddressProviderConfig()
        .setEnabled(true)
        .setImplementation(new OneAddress(rule.bind()));
    JoinConfig join = network.getJoin();
    join.getAutoDetectionConfig().setEnabled(false);
    join.getMulticastConfig().setEnabled(false);
    join.getTcpIpConfig()
        .setEnabled(true)
        .setConnectionTimeoutSeconds(CONNECT_SECONDS)
        .setMembers(rule.members().stream().map(Endpoint::toString).toList());
  }

  /** Hazelcast sends its states and exceptions this way, and cannot heal a split without them. */
  private static JavaSerializationFilterConfig ownClasses() {
    return new JavaSerializationFilterConfig()
        .setDefaultsDisabled(true)
        .setWhitelist(
            new ClassFilter()
                .addPrefixes("com.hazelcast.")
                .addPackages("java.lang")
                .addClasses(
                    "[Ljava.lang.StackTraceElement;",
                    "java.util.ArrayList",
                    "java.util.Collections$EmptyList",
                    "java.util.concurrent.RejectedExecutionException"));
  }

  private static JavaSerializationFilterConfig noClasses() {
    return new JavaSerializationFilterConfig()
        .setDefaultsDisabled(true)
        .setBlacklist(new ClassFilter().addPrefixes(""));
  }

  /** Keeps Hazelcast from choosing among the machine's interfaces. */
  private record OneAddress(Endpoint bind) implements MemberAddressProvider {
    @Override
    public InetSocketAddress getBindAddress() {
      return new InetSocketAddress(bind.host(), bind.port());
    }

    @Override
    public InetSocketAddress getBindAddress(EndpointQualifier qualifier) {
      return getBindAddress();
    }

    @Override
    public InetSocketAddress getPublicAddress() {
      return getBindAddress();
    }

    @Override
    public InetSocketAddress getPublicAddress(EndpointQualifier qualifier) {
      return getBindAddress();
    }
  }
}
