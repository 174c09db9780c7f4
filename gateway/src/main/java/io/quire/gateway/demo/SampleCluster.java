package io.quire.gateway.demo;

import io.quire.gateway.local.LocalGateway;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Several gateway processes that serve one shop, and find each other on loopback. */
final class SampleCluster implements AutoCloseable {
  private static final String ADDITIONS =
      """
        drill: { method: hash, shard_key: id, physical: ["s0.drill_{0..1}", "s1.drill_{2..3}"] }
        drill_new: { method: mod, shard_key: id, physical: ["s{0..1}.drill_new"] }
      cluster: { name: demo, bind: %s, members: %s }
      """;

  private final List<LocalGateway> gateways = new ArrayList<>();

  private final List<Integer> adminPorts;

  private SampleCluster(List<Integer> adminPorts) {
    this.adminPorts = adminPorts;
  }

  /** Clients' ports count up from the first, or are any free ones if that is 0. */
  static SampleCluster start(SampleShop shop, int count, int firstPort) throws IOException {
    Set<Integer> chosen = new LinkedHashSet<>();
    while (chosen.size() < 3 * count) {
      boolean given = firstPort > 0 && chosen.size() < count;
      chosen.add(given ? firstPort + chosen.size() : LocalServer.freePort());
    }
    List<Integer> ports = List.copyOf(chosen);
    List<String> members =
        ports.subList(count, 2 * count).stream()
            .map(port -> "\"" + LocalServer.HOST + ":" + port + "\"")
            .toList();
    SampleCluster cluster = new SampleCluster(ports.subList(2 * count, 3 * count));
    try {
      for (int i = 0; i < count; i++) {
        String name = "gateway-" + (i + 1);
        Path map =
            shop.writeMap(
                name + ".yaml",
                ports.get(i),
                cluster.adminPorts.get(i),
                ADDITIONS.formatted(members.get(i), members));
        System.out.println("Starting gateway " + (i + 1) + " with " + map);
        cluster.gateways.add(
            LocalGateway.start(map, map.resolveSibling(name + ".log"), ports.get(i)));
      }
      return cluster;
    } catch (IOException | RuntimeException e) {
      cluster.close();
      throw e;
    }
  }

  /** The first gateway's, which the drill neither kills nor pauses. */
  String consoleUrl() {
    return "http://" + LocalServer.HOST + ":" + adminPorts.get(0) + "/";
  }

  List<LocalGateway> gateways() {
    return List.copyOf(gateways);
  }

  @Override
  public void close() {
    gateways.forEach(LocalGateway::close);
  }
}
