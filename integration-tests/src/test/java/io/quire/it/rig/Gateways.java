package io.quire.it.rig;

import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Several gateways of one deployment, which find each other through Hazelcast on loopback. */
public final class Gateways implements AutoCloseable {
  private final List<Deployment> all = new ArrayList<>();

  private final List<Relay> relays = new ArrayList<>();

  public Gateways(Deployment first, int count, String moreKeys) {
    first.setMap(first.map() + moreKeys);
    all.add(first);
    IntStream.range(1, count).forEach(i -> all.add(first.sibling()));
    List<String> addresses = all.stream().map(each -> "\"127.0.0.1:" + freePort() + "\"").toList();
    for (int i = 0; i < count; i++) {
      get(i)
          .setMap(
              get(i).map()
                  + "cluster: { name: %s, bind: %s, members: %s }\n"
                      .formatted(first.database(), addresses.get(i), addresses));
    }
  }

  /** Gives each gateway a way of its own to this server. */
  public Gateways relaying(MySql server) {
    for (Deployment each : all) {
      Relay relay = new Relay(server);
      relays.add(relay);
      each.setMap(each.map().replace(server.url(""), relay.server().url("")));
    }
    return this;
  }

  public List<Relay> relays() {
    return List.copyOf(relays);
  }

  public Gateways serve() {
    all.forEach(Deployment::serve);
    awaitEachOther();
    return this;
  }

  public Deployment get(int number) {
    return all.get(number);
  }

  /** Waits until each gateway lists a connection of every other. */
  public void awaitEachOther() {
    List<Client> clients = all.stream().map(Deployment::connect).toList();
    try {
      List<String> ids =
          clients.stream().map(client -> client.column("SELECT CONNECTION_ID()").get(0)).toList();
      Await.until(
          "the gateways know each other",
          () ->
              clients.stream()
                  .allMatch(client -> client.column("SHOW PROCESSLIST").containsAll(ids)));
    } finally {
      clients.forEach(Client::close);
    }
  }

  @Override
  public void close() throws IOException {
    all.parallelStream().forEach(Deployment::close);
    for (Relay relay : relays) {
      relay.close();
    }
  }

  private static int freePort() {
    try {
      return LocalServer.freePort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
