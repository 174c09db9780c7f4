package io.quire.bench;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import io.quire.gateway.demo.SampleShop;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;

/** Starts gateways in front of the shop, each with a map and a log under its own name. */
record Gateways(SampleShop shop, List<String> jvmOptions) {
  /** The shop's map ends within {@code tables}, so additions that are indented add tables. */
  GatewayProcess start(String name, String additions) throws IOException, InterruptedException {
    return start(name, map -> map + additions);
  }

  GatewayProcess start(String name, UnaryOperator<String> edit)
      throws IOException, InterruptedException {
    int port = LocalServer.freePort();
    Path written = shop.writeMap(port);
    Path map = Files.move(written, written.resolveSibling(name + ".yaml"), REPLACE_EXISTING);
    Files.writeString(map, edit.apply(Files.readString(map)));
    return GatewayProcess.start(map, SampleShop.gatewayAccount(port), name, jvmOptions);
  }
}
