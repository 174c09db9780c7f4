package io.quire.bench;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.util.stream.Collectors.joining;

import io.quire.gateway.demo.SampleShop;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;

/** Starts gateways in front of the shop, each with a map and a log under its own name. */
record Gateways(SampleShop shop, long rows, List<String> jvmOptions) {
  /** The shop's map ends within {@code tables}, so additions that are indented add tables. */
  GatewayProcess start(String name, String additions) throws IOException, InterruptedException {
    return start(name, map -> map + additions);
  }

  GatewayProcess start(String name, UnaryOperator<String> edit)
      throws IOException, InterruptedException {
    int port = LocalServer.freePort();
    Path map = writeMap(name, port, edit);
    return GatewayProcess.start(map, SampleShop.gatewayAccount(port), name, jvmOptions);
  }

  /** Runs {@code quire install}, which counts the rows that are there. */
  void install() throws IOException, InterruptedException {
    Path map = writeMap("install", 0, UnaryOperator.identity());
    Child.run(GatewayProcess.command(List.of(), "install", map), map.resolveSibling("install.log"));
  }

  private Path writeMap(String name, int port, UnaryOperator<String> edit) throws IOException {
    Path written = shop.writeMap(port);
    Path map = Files.move(written, written.resolveSibling(name + ".yaml"), REPLACE_EXISTING);
    String others =
        OrderTable.all(rows).stream().skip(1).map(OrderTable::mapEntry).collect(joining());
    return Files.writeString(
        map, edit.apply(Files.readString(map).replace("\ntables:\n", "\ntables:\n" + others)));
  }
}
