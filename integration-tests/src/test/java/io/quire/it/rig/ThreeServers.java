package io.quire.it.rig;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.Stream;

/**
 * Deployments whose tables have a physical table on each of three servers, so that row {@code id}
 * lies on server {@code id % 3}.
 */
public final class ThreeServers {
  private ThreeServers() {}

  public static Deployment deploy(String name, List<MySql> servers, String... tables) {
    String entries =
        Stream.of(tables)
            .map(
                table ->
                    "%1$s: { method: mod, shard_key: id, ids: shard, physical: [s0.%1$s_0, s1.%1$s_1, s2.%1$s_2] }\n"
                        .formatted(table))
            .collect(joining());
    Deployment deployment = new Deployment(name, entries, servers.get(0), servers.get(1));
    try (Client third = servers.get(2).connect("")) {
      third.run("DROP DATABASE IF EXISTS " + name + "_2", "CREATE DATABASE " + name + "_2");
    }
    deployment.setMap(
        deployment
            .map()
            .replace("shards:\n", "shards:\n  s2: " + servers.get(2).url(name + "_2") + "\n"));
    return deployment;
  }

  /** Another gateway, which reaches each server at another address. */
  public static Deployment rerouted(Deployment original, List<MySql> servers, List<Relay> relays) {
    Deployment sibling = original.sibling();
    for (int i = 0; i < servers.size(); i++) {
      sibling.setMap(
          sibling
              .map()
              .replace(
                  ":" + servers.get(i).port() + "/", ":" + relays.get(i).server().port() + "/"));
    }
    return sibling;
  }

  /** The names of all branches that these servers hold prepared. */
  public static List<String> prepared(List<Client> servers) {
    return servers.stream()
        .flatMap(server -> server.rows("XA RECOVER").stream())
        .map(row -> row.get(3))
        .toList();
  }
}
