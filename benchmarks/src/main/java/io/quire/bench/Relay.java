package io.quire.bench;

import io.quire.gateway.demo.Account;
import io.quire.gateway.local.LocalServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** HAProxy as a bare TCP relay in front of the one MySQL: the least that any proxy can cost. */
final class Relay implements AutoCloseable {
  static final String NAME = "HAProxy to one MySQL";

  private static final String CONFIGURATION =
      """
      global
        maxconn 100
        tune.bufsize 65536
      listen mysql
        mode tcp
        bind %1$s:%2$s
        timeout connect 10s
        timeout client 1h
        timeout server 1h
        %4$s
        server single %1$s:%3$s
      """;

  private final Child process;
  private final Account account;

  private Relay(Child process, Account account) {
    this.process = process;
    this.account = account;
  }

  static Relay start(Path haproxy, Stage stage) throws IOException, InterruptedException {
    return start(haproxy, stage.directory(), stage.single());
  }

  static Relay start(Path haproxy, Path directory, Account single)
      throws IOException, InterruptedException {
    int port = LocalServer.freePort();
    // Long results then pass from socket to socket inside the kernel.
    String splice = System.getProperty("os.name").equals("Linux") ? "option splice-auto" : "";
    Path file = directory.resolve("haproxy.cfg");
    Files.writeString(file, CONFIGURATION.formatted(LocalServer.HOST, port, single.port(), splice));
    Account account = new Account(port, single.user(), single.password(), single.database());
    List<String> command = List.of(haproxy.toString(), "-db", "-f", file.toString());
    return new Relay(Child.serve(command, file.resolveSibling("haproxy.log"), account), account);
  }

  Account account() {
    return account;
  }

  @Override
  public void close() {
    process.close();
  }
}
