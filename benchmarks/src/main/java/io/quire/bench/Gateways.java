package io.quire.bench;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static java.util.stream.Collectors.joining;

import io.quire.gateway.demo.Account;
import io.quire.gateway.demo.SampleShop;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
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
    return GatewayProcess.start(
        map, SampleShop.gatewayAccount(port), name, jvmOptions, GatewayProcess.OWN_CLASSES);
  }

  /**
   * An empty home for gateways that adopt the shop's tables. Gateways with different homes know
   * nothing of each other, so each is timed as it would run alone.
   */
  String newHome(String name) throws SQLException {
    String home = SampleShop.DATABASE + "_" + name;
    Jdbc.execute(
        shop.shards().get(0).account(),
        "DROP DATABASE IF EXISTS " + home,
        "CREATE DATABASE " + home);
    return home;
  }

  GatewayProcess startIn(String home, String name, String additions)
      throws IOException, InterruptedException {
    return startIn(home, name, additions, GatewayProcess.OWN_CLASSES);
  }

  GatewayProcess startIn(String home, String name, String additions, String classPath)
      throws IOException, InterruptedException {
    int port = LocalServer.freePort();
    Path map =
        writeMap(
            name,
            port,
            text ->
                text.replaceFirst("(?m)^(home: .*/)" + SampleShop.DATABASE, "$1" + home)
                    + additions);
    Account usual = SampleShop.gatewayAccount(port);
    return GatewayProcess.start(
        map, new Account(port, usual.user(), usual.password(), home), name, jvmOptions, classPath);
  }

  /** Runs {@code quire install}, which counts the rows that are there. */
  void install() throws IOException, InterruptedException {
    Path map = writeMap("install", 0, UnaryOperator.identity());
    Child.run(
        GatewayProcess.command(List.of(), GatewayProcess.OWN_CLASSES, "install", map),
        map.resolveSibling("install.log"));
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
