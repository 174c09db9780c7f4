package io.quire.gateway.cli;

import io.quire.gateway.server.Gateway;
import io.quire.router.config.Endpoint;
import io.quire.router.config.ShardMap;
import io.vertx.core.Promise;
import java.util.concurrent.CountDownLatch;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "serve", description = "Run the gateway until it is stopped.")
final class ServeCommand extends MapCommand {
  private static final Logger LOG = LoggerFactory.getLogger(ServeCommand.class);

  @Option(names = "--read-only", description = "Refuse writes, and create nothing on the shards.")
  boolean readOnly;

  @Override
  boolean forcesReadOnly() {
    return readOnly;
  }

  @Override
  public Integer call() {
    Promise<Gateway> started = Promise.promise();
    // Before the start, or an early SIGHUP would end the process.
    Hangup.handle(() -> started.future().onSuccess(Gateway::reloadSoon));
    ShardMap map = readMap();
    Gateway gateway = Gateway.start(map, this::readMap);
    started.complete(gateway);
    Thread stopWithJvm = new Thread(() -> stop(gateway), "quire-stop");
    Runtime.getRuntime().addShutdownHook(stopWithJvm);
    LOG.info(
        "Serving {} on {} with {}. The console is at {}",
        map.home().name(),
        new Endpoint(map.listen().host(), gateway.port()),
        Version.text(),
        gateway.consoleUrl());
    try {
      new CountDownLatch(1).await();
    } catch (InterruptedException stopped) {
      Runtime.getRuntime().removeShutdownHook(stopWithJvm);
      stop(gateway);
    }
    return 0;
  }

  private static void stop(Gateway gateway) {
    LOG.info("Stopping, once open transactions have finished");
    gateway.close();
    LOG.info("Stopped");
  }
}
