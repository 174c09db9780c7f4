package io.quire.gateway.cli;

import io.quire.gateway.server.Gateway;
import java.util.concurrent.CountDownLatch;
import picocli.CommandLine.Command;

@Command(name = "serve", description = "Run the gateway until it is stopped.")
final class ServeCommand extends MapCommand {
  @Override
  public Integer call() throws InterruptedException {
    Gateway gateway = Gateway.start(readMap());
    Runtime.getRuntime().addShutdownHook(new Thread(gateway::close, "quire-stop"));
    new CountDownLatch(1).await();
    return 0;
  }
}
