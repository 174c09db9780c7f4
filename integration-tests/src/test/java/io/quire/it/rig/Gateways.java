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
  public void close() {
    all.parallelStream().forEach(Deployment::close);
  }

  private static int freePort() {
    try {
      return LocalServer.freePort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
